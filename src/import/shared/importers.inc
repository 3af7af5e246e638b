// The importers, in the order in which they are asked. Each line names a function NAME_importer().
ASSAY_IMPORTER(chunks)
ASSAY_IMPORTER(nsys_export)
ASSAY_IMPORTER(nsys_report)
ASSAY_IMPORTER(ncu_report)
ASSAY_IMPORTER(kineto)
ASSAY_IMPORTER(proton)
ASSAY_IMPORTER(ncu_csv)
