# One chain of bayesm under its default prior. Prints the CPU seconds, then the draws of each mean and spread.
arguments <- commandArgs(trailingOnly = TRUE)
d <- read.csv(arguments[1])
iterations <- as.integer(arguments[2])
terms <- arguments[-(1:2)]
size <- sum(d$id == d$id[1] & d$task == d$task[1])
people <- lapply(split(d, d$id), function(own) list(y = (which(own$choice == 1) - 1) %% size + 1, X = as.matrix(own[terms])))
set.seed(1)
cost <- system.time(fit <- bayesm::rhierMnlRwMixture(
  Data = list(lgtdata = people, p = size), Prior = list(ncomp = 1), Mcmc = list(R = iterations, keep = 5, nprint = 0)
))
kept <- tail(fit$nmix$compdraw, 0.8 * iterations / 5)
draws <- t(sapply(kept, function(draw) c(draw[[1]]$mu, sqrt(diag(solve(tcrossprod(draw[[1]]$rooti)))))))
cat("DRAWS", cost[["user.self"]], draws)
