# Writes counts.tsv, and edgeR's TMM factors for them against the mean profile: Rscript make.R
set.seed(1)
genes <- 300
depth <- c(0.02, 0.1, 0.5, 1, 1, 2, 5, 20)
level <- exp(rnorm(genes, 1.5, 1.5))
counts <- sapply(seq_along(depth), function(donor) {
  induced <- ifelse(runif(genes) < 0.03 * donor, 6, 1)
  rnbinom(genes, mu = level * induced * depth[donor], size = 8)
})
# Rarer genes would be withheld from the shared reference.
counts <- counts[rowSums(counts > 0) >= 6, ]
libraries <- colSums(counts)
reference <- rowMeans(sweep(counts, 2, libraries, "/")) * mean(libraries)
factors <- edgeR::calcNormFactors(cbind(reference, counts), refColumn = 1)[-1]
write.table(t(counts), "counts.tsv", sep = "\t", row.names = FALSE, col.names = FALSE)
writeLines(sprintf("%.17g", factors / exp(mean(log(factors)))), "factors.txt")
