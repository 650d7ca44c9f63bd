# Usage: Rscript study.R REPLICATES. Prints the CPU seconds of one replicate of the 30% study, that
# is five conditions and four methods. R has no PLSKurSD or RSIMPLS, so covMcd and PcaHubert stand
# in for their scatters, and RSIMPLS's regression is left out.
suppressMessages({library(pls); library(rrcov)})
truth <- c(1, 1, 0, 0, 0)
scores <- function(n, mean = 0) cbind(rnorm(n, mean, 2), rnorm(n, mean, sqrt(2)))
predictors <- function(t, mean = 0, sd = sqrt(0.1)) cbind(t, 0, 0, 0) + rnorm(5 * nrow(t), mean, sd)

draw <- function(contamination) {
  t <- scores(150); X <- predictors(t); y <- rowSums(t) + rnorm(150); bad <- 1:30
  switch(contamination,
    bad_leverage = X[bad, ] <- predictors(scores(30, 10)),
    vertical = y[bad] <- rowSums(t[bad, ]) + rnorm(30, 10, sqrt(0.1)),
    orthogonal = X[bad, 3:5] <- X[bad, 3:5] + 10,
    concentrated = X[bad, ] <- predictors(t[bad, ], 10, sqrt(0.001)))
  list(Z = cbind(X, y)[1:100, ], X_test = X[101:150, ], y_test = y[101:150])
}

from_scatter <- function(center, S) {
  W <- cbind(S[1:5, 6], S[1:5, 1:5] %*% S[1:5, 6])
  b <- W %*% solve(crossprod(W, S[1:5, 1:5] %*% W), crossprod(W, S[1:5, 6]))
  c(center[6] - sum(center[1:5] * b), b)
}

methods <- list(
  function(Z) from_scatter(colMeans(Z), cov(Z)),
  function(Z) { fit <- CovSde(Z, nsamp = 1000); from_scatter(fit@center, fit@cov) },
  function(Z) { fit <- covMcd(Z); from_scatter(fit$center, fit$cov) },
  function(Z) {
    fit <- PcaHubert(Z, k = 3)
    from_scatter(fit@center, fit@loadings %*% (fit@eigenvalues * t(fit@loadings)))
  }
)

score <- function(sample, fit) {
  b <- fit[-1]; error <- b - truth
  c(acos(sum(b * truth) / sqrt(2 * sum(b^2))), sqrt(sum(error^2)), sum(error^2) / sqrt(2),
    sqrt(mean((sample$y_test - fit[1] - sample$X_test %*% b)^2)), sd(sample$X_test %*% error))
}

one <- function(i) sapply(c("none", "bad_leverage", "vertical", "orthogonal", "concentrated"),
  function(contamination) {
    sample <- draw(contamination)
    sapply(methods, function(method) score(sample, method(sample$Z)))
  })

replicates <- as.integer(commandArgs(trailingOnly = TRUE)[1])
set.seed(1)
invisible(one(0))
cat("\n", sum(system.time(lapply(seq_len(replicates), one))[1:2]) / replicates, "\n")
