# Times one peer on a matrix of raw doubles, stored row by row. Prints CPU-seconds and the objective.
# Usage: Rscript multivariate.R FILE COLUMNS PEER
arguments <- commandArgs(trailingOnly = TRUE)
values <- readBin(arguments[1], "double", n = file.size(arguments[1]) / 8)
x <- matrix(values, ncol = as.integer(arguments[2]), byrow = TRUE)

peers <- list(
  mcd = function() robustbase::covMcd(x)$crit,
  s = function() { rrcov::CovSest(x); NA },
  mve = function() { rrcov::CovMve(x); NA },
  projection = function() { ddalpha::depth.projection(x, x, num.directions = 256); NA },
  halfspace = function() { ddalpha::depth.halfspace(x, x, num.directions = 256); NA },
  exact_halfspace = function() { ddalpha::depth.halfspace(x, x, exact = TRUE); NA },
  simplicial = function() { ddalpha::depth.simplicial(x, x, exact = TRUE); NA },
  zonoid = function() { ddalpha::depth.zonoid(x, x); NA },
  spatial = function() { ddalpha::depth.spatial(x, x, mah.estimate = "none"); NA },
  sammon = function() MASS::sammon(dist(x), trace = FALSE)$stress
)
for (package in c("robustbase", "rrcov", "ddalpha", "MASS")) loadNamespace(package)

set.seed(1)
seconds <- objectives <- c()
while (length(seconds) < 5 && sum(seconds) < 2) {
  # The clock counts milliseconds, so quick calls are timed in batches.
  calls <- 0
  start <- proc.time()
  repeat {
    objectives <- c(objectives, peers[[arguments[3]]]())
    calls <- calls + 1
    spent <- sum((proc.time() - start)[1:2])
    if (spent >= 0.05) break
  }
  seconds <- c(seconds, spent / calls)
}
cat(sprintf("%.9g %.9g\n", min(seconds), if (anyNA(objectives)) NaN else median(objectives)))
