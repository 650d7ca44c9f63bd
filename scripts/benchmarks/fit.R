# Usage: Rscript fit.R FILE. Prints the seconds from R's start to the summary of an MM fit of y.
library(robustbase)
print(summary(lmrob(y ~ ., read.csv(commandArgs(trailingOnly = TRUE)[1]))))
cat("\n", proc.time()[["elapsed"]], "\n")
