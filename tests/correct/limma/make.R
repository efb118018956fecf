# Simulates small inputs and saves what limma makes of them. Run `Rscript make.R` in this folder.
# The committed files come from limma 3.54.1.
library(limma)

save_case <- function(name, values, samples, keep, remove = character()) {
  dimnames(values) <- list(sprintf("f%02d", seq_len(nrow(values))), sprintf("s%02d", seq_len(ncol(values))))
  design <- model.matrix(reformulate(c("1", keep)), samples)
  # Recent versions centre the removed covariates themselves; older ones do not.
  removed <- if (length(remove)) scale(model.matrix(reformulate(remove), samples)[, -1], scale = FALSE)
  corrected <- suppressWarnings(removeBatchEffect(values, samples$batch, covariates = removed, design = design))
  exact <- array(sprintf("%.17g", corrected), dim(values), dimnames(values))

  dir.create(name, showWarnings = FALSE)
  write <- function(table, file) write.table(table, file.path(name, file), sep = "\t", quote = FALSE, row.names = FALSE)
  write(data.frame(feature = rownames(values), values), "data.tsv")
  write(data.frame(sample = colnames(values), samples), "samples.tsv")
  write(data.frame(feature = rownames(values), exact), "limma.tsv")
  cat(sprintf("%s\t%s\t%s\n", name, paste(keep, collapse = ","), paste(remove, collapse = ",")), file = "cases.tsv", append = TRUE)
}

simulate <- function(features, samples) {
  effects <- function(groups) matrix(rnorm(features * nlevels(factor(groups))), features)[, factor(groups), drop = FALSE]
  noise <- matrix(rnorm(features * nrow(samples), sd = 0.5), features)
  round(rnorm(features, 20, 2) + effects(samples$batch) + effects(samples$condition) + noise, 2)
}

set.seed(1)
cat("case\tkeep\tremove\n", file = "cases.tsv")

# One feature for every set of batches that can have it.
for (batches in 2:6) {
  samples <- data.frame(batch = rep(seq_len(batches), each = 4), condition = c("a", "b"))
  samples$site <- paste0("lab", samples$batch)
  present <- as.matrix(expand.grid(rep(list(c(FALSE, TRUE)), batches)))[-1, ]
  values <- simulate(nrow(present), samples)
  values[!present[, samples$batch]] <- NA
  save_case(paste0("patterns_", batches), values, samples, "condition")
}

# Sites of unequal size, with one to three batches and their own mix of conditions.
roles <- list(
  list(character(), character()),
  list("condition", character()),
  list(c("condition", "age"), character()),
  list("condition", c("age", "sex")),
  list(character(), c("reads", "condition")),
  list(c("sex", "condition", "reads"), "age")
)
for (number in seq_along(roles)) {
  site_of_batch <- rep(1:4, sample(1:3, 4, replace = TRUE))
  batch <- rep(seq_along(site_of_batch), sample(5:12, length(site_of_batch), replace = TRUE))
  site <- site_of_batch[batch]
  offered <- list(c("a", "b"), c("a", "a", "c"), c("a", "b", "c"), c("b", "b", "c"))
  samples <- data.frame(
    site = paste0("lab", site),
    batch = 5 * batch,
    condition = sapply(site, function(one) sample(offered[[one]], 1)),
    age = round(runif(length(site), 20, 60)) + 5 * site,
    sex = sample(c("female", "male"), length(site), replace = TRUE),
    reads = round(runif(length(site), 1e7, 5e7))
  )[sample(length(site)), ]
  values <- simulate(16, samples)
  values[runif(length(values)) < 0.15 * (row(values) > 3)] <- NA
  absent <- matrix(runif(16 * max(batch)) < 0.15, 16) & seq_len(16) > 8
  values[absent[, samples$batch / 5]] <- NA
  # Two features lack a whole level: the first, which the others are compared with, and the last.
  values[4, samples$condition == "a"] <- NA
  values[5, samples$condition == "c"] <- NA
  save_case(paste0("random_", number), values, samples, roles[[number]][[1]], roles[[number]][[2]])
}
