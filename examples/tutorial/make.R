# Fits the tutorial's model and writes its files. Run it from the repository's root: Rscript examples/tutorial/make.R
save <- function(rows, name) write.csv(rows, file.path("examples/tutorial", name), row.names = FALSE, quote = FALSE)
flights <- read.csv("examples/flights.csv")
features <- c("origin", "hour", "distance", "temp", "humid", "wind", "visibility")

winter <- subset(flights, date < "2013-04-01" & !is.na(late))
fit <- glm(late ~ origin + hour + log(distance) + temp + humid + wind + visibility, binomial, winter)
write.csv(coef(summary(fit)), "examples/tutorial/coefficients.csv")
save(cbind(winter, predicted = round(fitted(fit), 6)), "winter.csv")

# An export that has temp and humid in each other's places under the usual header.
december <- subset(flights, date >= "2013-12-01", c("date", features))
swapped <- transform(december, temp = humid, humid = temp)
save(swapped, "december.csv")

# A log from three hosts, one of which takes log10 for the natural logarithm.
logged <- cbind(december, host = rep_len(c("web-1", "web-2", "web-3"), nrow(december)))
seen <- transform(logged, distance = ifelse(host == "web-3", exp(log10(distance)), distance))
save(cbind(logged, probability = round(predict(fit, seen, type = "response"), 4)), "log.csv")
