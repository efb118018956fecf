# limma's side of benchmarks/correct.py. FOLDER holds the pooled data.tsv and samples.tsv.
#
#   Rscript correct.R call FOLDER REPEATS KEEP...   prints the median seconds of the call alone
#   Rscript correct.R file FOLDER KEEP...           reads, corrects and writes limma.tsv
#   Rscript correct.R exact FOLDER KEEP...          the same, into limma.bin with every digit
suppressPackageStartupMessages({
  library(data.table)
  library(limma)
})
setDTthreads(0)
given <- commandArgs(trailingOnly = TRUE)
task <- given[1]
folder <- given[2]
keep <- given[-seq_len(if (task == "call") 3 else 2)]

values <- as.matrix(fread(file.path(folder, "data.tsv"), sep = "\t"), rownames = 1)
samples <- fread(file.path(folder, "samples.tsv"), sep = "\t")
batch <- factor(samples$batch, unique(samples$batch))
design <- model.matrix(reformulate(keep), samples)
correct <- function() suppressWarnings(removeBatchEffect(values, batch, design = design))

if (task == "call") {
  cat(median(replicate(as.integer(given[3]), system.time(correct())[["elapsed"]])))
} else if (task == "file") {
  corrected <- as.data.table(correct(), keep.rownames = "feature")
  fwrite(corrected, file.path(folder, "limma.tsv"), sep = "\t", na = "NA")
} else {
  writeBin(as.vector(correct()), file.path(folder, "limma.bin"))
}
