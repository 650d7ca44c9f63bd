# Usage: Rscript peers.R FILE N P Q COUNT PEER. Prints the CPU seconds of one fit.
# FILE holds COUNT column-major matrices of doubles: P predictors, then Q responses.
arguments <- commandArgs(trailingOnly = TRUE)
size <- as.integer(arguments[2:5])
n <- size[1]; p <- size[2]; q <- size[3]
connection <- file(arguments[1], "rb")
samples <- lapply(seq_len(size[4]), function(i) {
  Z <- matrix(readBin(connection, "double", n * (p + q)), n)
  X <- Z[, 1:p, drop = FALSE]
  list(Z = Z, X = X, A = cbind(1, X), Y = Z[, -(1:p), drop = FALSE], y = Z[, p + 1])
})
close(connection)

peers <- list(
  "pls::kernelpls.fit" = function(s) kernelpls.fit(s$X, s$Y, 2),
  "pls::kernelpls.fit(stripped)" = function(s) kernelpls.fit(s$X, s$Y, 2, stripped = TRUE),
  "rrcov::CovSde" = function(s) CovSde(s$Z, nsamp = 1000),
  "robustbase::covMcd" = function(s) covMcd(s$Z),
  "rrcov::PcaHubert" = function(s) PcaHubert(s$Z, k = 2 + q),
  "stats::lm.fit" = function(s) lm.fit(s$A, s$y),
  "stats::lm.wfit" = function(s) lm.wfit(s$A, s$y, 1 / hat(s$A, intercept = FALSE)),
  "MASS::rlm" = function(s) rlm(s$A, s$y),
  "robustbase::lmrob.fit" = function(s) lmrob.fit(s$A, s$y, control),
  "robustbase::ltsReg" = function(s) ltsReg(s$X, s$y, mcd = FALSE),
  "quantreg::rq.fit.br" = function(s) rq.fit.br(s$A, s$y),
  "quantreg::rq.fit.fnb" = function(s) rq.fit.fnb(s$A, s$y),
  "quantreg::rq.fit.pfn" = function(s) rq.fit.pfn(s$A, s$y)
)
name <- arguments[6]
suppressMessages(library(sub("::.*", "", name), character.only = TRUE))
if (grepl("lmrob", name)) control <- lmrob.control()
peer <- peers[[name]]

options(warn = -1)
set.seed(1)
now <- function() sum(proc.time()[1:2])
rounds <- c()
began <- now()
# The first round also pays for loading and byte-compiling, so fast peers always get more.
while (length(rounds) < 2 && now() - began < 5 || length(rounds) < 5 && now() - began < 1) {
  start <- now()
  calls <- 0
  while (now() - start < 0.05) {
    for (s in samples) peer(s)
    calls <- calls + length(samples)
  }
  rounds <- c(rounds, (now() - start) / calls)
}
cat("\n", min(rounds), "\n")
