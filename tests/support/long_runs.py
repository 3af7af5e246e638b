"""Generates the chunks of long, disorderly programs, and seals run files as Assay does."""

import ctypes
import random
import struct

# The layouts and numbers of collector/chunk_format.hpp.
NOTES, CALLS, KERNELS, TRANSFERS = 1, 2, 3, 4
PROCESS, BUFFERING, FINISHED, CUDA, NAME, PUSH, POP, START, END = 1, 2, 3, 4, 10, 17, 18, 19, 20
NAMES = [b"cudaLaunchKernel", b"cudaStreamSynchronize", b"cudaMemcpyAsync", b"cudaEventQuery"]
KERNEL_NAMES = [b"_Z3addv", b"_Z5scalev", b"_Z6reducev"]


def chunk(kind, records):
    body = b"".join(records)
    return struct.pack("<2sBBI", b"Ay", 1, kind, len(body)) + body


def note(kind, tid, time, a=0, text=b""):
    return struct.pack("<IIqqqII", kind, tid, time, a, 0, len(text), 0) + text


def busy_program(pid, start, steps, seed=0):
    """A list of chunks. A helper's calls cross the main thread's, and arrive three steps late."""
    chance = random.Random(seed)
    names = [note(NAME, pid, start, *entry) for entry in enumerate(NAMES + KERNEL_NAMES)]
    opening = [note(PROCESS, pid, start, pid, b"busy"), note(CUDA, pid, start, 13000)]
    chunks = [chunk(NOTES, [*opening, note(BUFFERING, pid, start), *names])]
    time, correlation, late = start + 1000, 0, []
    for step in range(steps):
        notes = [note(PUSH, pid, time, 0, b"step"), note(START, pid, time + 1, step, b"shared")]
        calls, kernels, copies = {pid: [], pid + 1: []}, [], []
        for at in range(400):
            time += 2 * chance.randrange(1000, 3000)
            correlation += 1
            if at in (100, 300):
                notes.append(note(PUSH if at == 100 else POP, pid, time - 1, 0, b"inner"))
            if at == 200:
                notes.append(note(END, pid, time - 1, step))
            tid = pid + (chance.random() < 0.2)
            began = time if tid == pid else time - 2 * chance.randrange(4000) - 1
            name = 1 if at == 399 else chance.choices([0, 2, 3], [90, 3, 7])[0]
            calls[tid].append(struct.pack("<qqIIII", began, began + 900, correlation, tid, name, 0))
            runs = time + chance.randrange(1000, 9000)
            ends, stream = runs + chance.randrange(500, 7000), chance.choice([7, 8])
            work = struct.pack("<qqQ4I", runs, ends, 0, correlation, 0, 1, stream)
            if name == 0:
                sizes = (chance.randrange(1, 4), 1, 1, 64, 1, 1, 0, 0, 0)
                kernel = len(NAMES) + (0 if at == 0 else chance.randrange(1, 3))
                kernels.append(work + struct.pack("<13I2H", *sizes, kernel, 0, 0, 0, 16, 0))
            elif name == 2:
                copies.append(work + struct.pack("<QI4B", 1 << 16, 0, 0, 1, 1, 3))
        time += 10_000
        notes.append(note(POP, pid, time - 1))
        late.append(chunk(CALLS, calls[pid + 1]))
        chunks += [chunk(NOTES, notes), chunk(CALLS, calls[pid]), chunk(KERNELS, kernels)]
        chunks += [chunk(TRANSFERS, copies), *([late.pop(0)] if len(late) > 3 else [])]
    return [*chunks, *late, chunk(NOTES, [note(FINISHED, pid, time + 10**6)])]


def sealed(content):
    """The bytes of a run file with the checksum of src/run/checksum.cpp, whatever they hold."""
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    function.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
    function.restype = ctypes.c_uint64
    header, body, part = bytearray(content[:100]), content[100:], 4 << 20
    header[24:28] = header[92:96] = b"Seal"
    header[40:44] = bytes(4)
    total = function(bytes(header), 100, 0)
    for piece in (body[at : at + part] for at in range(0, len(body), part)):
        total = function(struct.pack("<Q", function(piece, len(piece), 0)), 8, total)
    header[40:44] = struct.pack("<Q", total)[:4]
    return bytes(header) + body
