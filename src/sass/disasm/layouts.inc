// The fields of each opcode. A wrong or missing row costs time, since probes then refuse the
// template. But a special value that a row fails to name could give a wrong text, so run
// `./run verify` after a change.
//
// A row holds opcodes, fields, and the first and last architecture if it is not for all. An opcode
// is bits 0 to 11 in hex, plus 0x1000 for bit 91. One that starts with '*' stands for all its forms,
// which bits 9 to 11 choose. A later row replaces an earlier one. Every row also has the guard.
//
//   R16, O40:24   A letter of FieldKind, the first bit, and the width if it is not the usual one
//   R24!          RZ or URZ is special here
//   U32?          The text may not show it
//   sI sM sF sH   The source at bit 32, which by form is a register, a uniform register, a constant,
//   uI uF           or an immediate of this kind. With 'u', its register is always uniform.
//   a b c         The reuse flags that the opcode allows, in the forms that have such a register

// Integers and moves
{"*002 *013 *045", "R16 sI b"},                             // MOV IABS I2FP
{"*01a *01b *036", "R16 R24 sI a b"},                       // SGXT BMSK VIADD
{"803", "R16 R24! a"},                                      // P2R, which omits a mask of 0xff
{"804", "R24 a"},                                           // R2P, likewise
{"*007", "R16 R24 sI C87 a b"},                             // SEL
{"*00c", "R24 sI C68 P81 P84 C87 a b"},                     // ISETP
{"*00f *046", "R16 R24 sI R64 C87 a b c"},                  // VIMNMX3 VIADDMNMX
{"*010", "R16 R24 sI R64 C77 P81 P84 C87 a b c"},           // IADD3
{"*011", "R16 R24 sI R64! I75:5 P81 C87 a b"},              // LEA
{"*012", "R16 R24 sI R64 I72:8 P81 C87 a b c"},             // LOP3
{"*014 *015", "R16 R24 sI R64 P81 a b c"},                  // VABSDIFF VABSDIFF4
{"*016 *019 *026", "R16 R24 sI R64 a b c"},                 // PRMT SHF IDP
{"*017 *048", "R16 R24 sI C87 a b"},                        // IMNMX VIMNMX
{"224", "R16 R24! R32! R64! C87 a b c"},                    // IMAD is also MOV, SHL and IADD
{"424 624 1e24", "R16 R24! sI R64! C87 a b"},
{"824 a24 1c24", "R16 R24! sM R64! C87 a c"},
{"*025 *027", "R16 R24 sI R64 P81 C87 a b c"},              // IMAD.WIDE IMAD.HI
{"*035", "R16 R24 sI P81 C87 a b", 100},                    // IADD
{"402", "R16 I24:64", 100},                                 // MOV.64
{"407", "R16 R24 C87 a", 100},                              // SEL.64
{"607", "R16 R24 R32 C87 a b", 100},
{"1e07", "R16 R24 U32 C87 a", 100},
{"*100", "R16 sI P81"},                                     // FLO
{"*101 *106 *109 *112", "R16 sI"},                          // BREV I2F POPC I2F.F64
{"805 919", "R16"},                                         // CS2R S2R
{"806", "R16! P81 C87"},                                    // VOTE
{"81c", "C68 C77 P81 P84 C87"},                             // PLOP3

// Floating point
{"*008 *009", "R16 R24 sF C87 a b"},                        // FSEL FMNMX
{"*00a", "R16 R24 sF C87 a b"},                             // FSET
{"*00b", "R24 sF P81 P84 C87 a b"},                         // FSETP
{"*020 *028", "R16 R24 sF a b"},                            // FMUL DMUL
{"*021 *029", "R16 R24 sF a c"},                            // FADD DADD
{"229", "R16 R24 R64 a c"},
{"*023 *02b *043", "R16 R24 sF R64 a b c"},                 // FFMA DFMA F2IP
{"*02a", "R24 sF P81 P84 C87 a c"},                         // DSETP
{"*028 *029", "R16 R24 sF", 101},                           // Slow doubles have no reuse.
{"229", "R16 R24 R64", 101},
{"*02a", "R24 sF P81 P84 C87", 101},
{"*02b", "R16 R24 sF R64", 101},
{"*030", "R16 R24! sH c"},                                  // HADD2
{"*031", "R16 R24 sH R64 a b c"},                           // HFMA2
{"*035", "R16 R24 sH R64 a b c", 80, 90},                   // HFMA2.MMA
{"*032", "R16 R24 sH a b"},                                 // HMUL2
{"*033", "R16 R24 sH C87 a c"},                             // HSET2
{"*034", "R24 sH P81 P84 C87 a c"},                         // HSETP2
{"*040", "R16 R24 sH C87 a b"},                             // HMNMX2
{"*03e", "R16 R24! sF R64!"},                               // F2FP
{"*049", "R16 R24 sF R64 a b c", 100},                      // FFMA2
{"24a 84a 1c4a", "R16 R24 sF a b", 100},                    // FMUL2
{"*04b", "R16 R24 sF a c", 100},                            // FADD2
{"*076", "R16 R24 sF R64 C87 a b c", 100},                  // FMNMX3
{"*102", "R24 sF P81"},                                     // FCHK
{"*104 *105 *107 *108 *110 *111 *113", "R16 sF"},           // F2F F2I FRND MUFU, and for doubles

// Matrices
{"236", "R16 R24 R32 R64", 70, 75},                         // HMMA.884
{"237 23c 23f 27a", "R16 R24 R32 R64 b"},                   // IMMA HMMA DMMA QMMA
{"47a 47f", "R16 R24 R32 R40 R52 R64 b", 120},              // QMMA.SF OMMA.SF
{"19f0 19f1 19f3", "R16 U24 R64", 90, 90},                  // HGMMA IGMMA QGMMA
{"1df0 1df1 1df3", "R16 R24 U32 R64", 90, 90},
{"23a", "R16 R24"},                                         // MOVM

// The uniform datapath
{"*082 *0bd *0be *0bf", "U16 uI"},                          // UMOV UFLO UBREV UPOPC
{"1482", "U16 I24:64", 100},                                // UMOV.64
{"1883", "U16 U24!"},                                       // UP2UR
{"886", "U16! P81 C87"},                                    // VOTEU
{"1287 1887 1c87", "U16 U24 uI C87"},                       // USEL
{"1487", "U16 U24 C87", 100},                               // USEL.64
{"*08c", "U24 uI C68 P81 P84 C87"},                         // UISETP
{"*090 *097", "U16 U24 uI U64 C77 P81 P84 C87"},            // UIADD3 UIADD3.64
{"*091", "U16 U24 uI U64! I75:5 P81 C87"},                  // ULEA
{"*092", "U16 U24 uI U64 I72:8 P81 C87"},                   // ULOP3
{"*096 *099", "U16 U24 uI U64"},                            // UPRMT USHF
{"*09a *09b", "U16 U24 uI"},                                // USGXT UBMSK
{"89c", "C68 C77 P81 P84 C87"},                             // UPLOP3
{"*0a4 *0a5 *0a6", "U16 U24! uI U64! P81 C87"},             // UIMAD, .WIDE and .HI
{"124a 184a *085", "U16 U24 uI C87", 100},                  // UVIMNMX UIMNMX
{"*051", "U16 U24 uF C87", 120},                            // UFSEL
{"*053", "U24 uF P81 P84 C87", 120},                        // UFSETP
{"*054 *056", "U16 U24 uF", 120},                           // UFADD UFMUL
{"1254", "U16 U24 U64", 120},
{"*055", "U16 U24 uF U64", 120},                            // UFFMA
{"*05a *05e", "U16 uI", 120},                               // UI2F UI2FP
{"*05c", "U16 uF", 120},                                    // UF2I
{"2ca 2cc 3c2 3c4", "U16 R24"},                             // R2UR CREDUX R2UR REDUX
{"82f", "U16! P81 C87", 90},                                // ELECT
{"8cb 9c3", "U16"},                                         // CS2UR S2UR

// Memory
{"ab9", "U16 I38:16"},                                      // ULDC
{"1abb", "U16 U24!", 80, 90},
{"b82", "R16 R24! O38:16"},                                 // LDC
{"17ac", "U16 U24! O37:17", 100},                           // LDCU
{"381 983 984 83b", "R16 R24! O40:24"},                     // LDG LDL LDS LDSM
{"1980 1981 1983 1984 183b", "R16 R24! U32!? O40:24"},      // LD, and those, with a uniform register
{"980", "R16 R24! O32:32"},                                 // LD
{"385", "R24! O32:32 R64"},                                 // ST
{"386 387 388 844 98e", "R24! R32 O40:24"},                 // STG STL STS STSM RED
{"1985 1986 1987 1988 1844 198e 19a6", "R24! R32 O40:24 U64!?"},
{"38a 3a3 3a8", "R16 R24! R32 O40:24 P81"},                 // ATOM ATOMG
{"198a 19a2 19a8", "R16 R24! R32 O40:24 U64!? P81"},
{"198a 19a2 19a8", "R16 R24! R32 O40:23 U64!? P81", 100},
{"38b 3a9", "R16 R24! R32 O40:24 R64 P81"},                 // ATOM.CAS ATOMG.CAS
{"38c", "R16 R24! R32 O40:24"},                             // ATOMS
{"198c", "R16 R24! R32 O40:24 U64!"},
{"38d", "R16 R24! R32 O40:24 R64"},                         // ATOMS.CAS
{"58d", "R24! R32 O40:24 R64 P81"},
{"3aa", "R16 R24! O40:24 P81"},                             // QSPC
{"19a3", "R16 R24! R32 O40:23 U64!? P81"},                  // ATOMG of floats
{"1fae 1dae", "R16! R24! O32:12 O44:20 U64!? C87"},         // LDGSTS
{"15a7", "R24! R32! O40:24 U64! P81", 90},                  // SYNCS
{"19a7", "R16! R24! R32! O40:24 U64!", 90},
{"15b2", "U16! U24! U32!", 90},
{"13b4 15b4 13b5", "U24! U32! U40!? U64!?", 90},            // UTMALDG UTMASTG
{"13ba", "U24! U32! U64!", 90},                             // UBLKCP
{"13e9 15ea 19ea 1dea", "U24! U32! U64!?", 100},            // UTCBAR, UTCHMMA and its kin
{"19ed", "R32 U64!", 100},                                  // STTM
{"19ee", "R16 U32!", 100},                                  // LDTM
{"389", "R16 R24 R32 R64 P81"},                             // SHFL
{"589", "R16 R24 R32 I40:13 P81"},
{"989", "R16 R24 I53:5 R64 P81"},
{"f89", "R16 R24 I40:13 I53:5 P81"},
{"3a1", "R16 R24 P81"},                                     // MATCH

// Control
{"918 946 948 94d b1d", ""},                                // NOP YIELD WARPSYNC EXIT BAR
{"941 942", "B16 C87"},                                     // BSYNC BREAK
{"945", "B16 T34:30 C87"},                                  // BSSY
{"944 947", "T34 C87"},                                     // CALL.REL BRA
{"1947", "U24 T34 C87"},                                    // BRA.DIV
{"1547", "C24 T34 C87", 100},                               // BRA.U
{"344 950", "R24 T34 C87"},                                 // CALL.REL RET
{"949", "R24 C87"},                                         // BRX
{"348", "R32", 70, 89},                                     // WARPSYNC
{"348", "R24 T34?", 90},
