# Fit each problem in a file of doubles (y, then the predictors, by column) and print, a line for each,
# the least CPU seconds, the coefficients, and the raw ones (MM's S fit, or LTS before reweighting).
# Arguments: file, method, rows, predictors, problems, repeats.
suppressMessages({
  library(robustbase)
  library(MASS)
})
arguments <- commandArgs(trailingOnly = TRUE)
sizes <- as.integer(arguments[3:6])
fit <- switch(arguments[2],
  # The matrix interfaces, which spare R the model frame.
  mm = function(x, y) lmrob.fit(cbind(1, x), y, control = lmrob.control()),
  lts = function(x, y) ltsReg(x, y, mcd = FALSE),
  huber = function(x, y) rlm(cbind(1, x), y),
  lms = function(x, y) lqs(x, y, method = "lqs", quantile = (nrow(x) + ncol(x) + 2) %/% 2)
)
source <- file(arguments[1], "rb")
set.seed(1)
for (problem in seq_len(sizes[3])) {
  y <- readBin(source, "double", sizes[1])
  x <- matrix(readBin(source, "double", sizes[1] * sizes[2]), sizes[1])
  calls <- if (sizes[4] > 1) max(1, 5000 %/% sizes[1]) else 1  # the clock ticks in milliseconds
  seconds <- Inf
  for (repeat_ in seq_len(sizes[4])) {
    spent <- system.time(for (call in seq_len(calls)) found <- suppressWarnings(fit(x, y)), gcFirst = sizes[4] > 1)
    seconds <- min(seconds, (spent[["user.self"]] + spent[["sys.self"]]) / calls)
  }
  raw <- c(found[["init.S"]]$coefficients, found[["raw.coefficients"]])
  cat(sprintf("%.17g", c(seconds, coef(found), if (is.null(raw)) coef(found) else raw)), "\n")
}
