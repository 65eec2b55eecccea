# Describes a saved model in a line of JSON, and then answers each line of input, which is a call of a function below.

options(warn = -1)
for (locale in c("C.UTF-8", "en_US.UTF-8")) if (!l10n_info()$`UTF-8`) Sys.setlocale("LC_CTYPE", locale)

PACKAGES <- c(
  lm = "stats", aov = "stats", glm = "stats", negbin = "MASS", rlm = "MASS", multinom = "nnet", coxph = "survival"
)
MATCHED <- c("cut", "factor", "ordered", "relevel", "C", "poly", "ns", "bs", "scale", "ifelse")  # by argument names
OPTIONS <- c("breaks", "levels", "labels", "right", "include.lowest", "raw", "degree", "coefs", "center", "scale")
fit <- kind <- data <- NULL  # the model, its class and its training data, once it has been read

json <- function(x) {
  if (is.null(x)) return("null")
  if (is.matrix(x)) return(json(lapply(seq_len(nrow(x)), function(row) I(unname(x[row, ])))))
  if (is.list(x)) {
    items <- vapply(x, json, "")
    if (is.null(names(x))) return(paste0("[", paste(items, collapse = ","), "]"))
    return(paste0("{", paste(vapply(names(x), json, ""), items, sep = ":", collapse = ","), "}"))
  }
  items <- if (is.character(x)) {
    sprintf('"%s"', gsub("\n", "\\\\n", gsub('(["\\\\])', "\\\\\\1", enc2utf8(x))))
  } else if (is.logical(x)) {
    tolower(x)
  } else {
    sub("Inf", "Infinity", sprintf("%.17g", as.numeric(x)))
  }
  items[is.na(x)] <- if (is.numeric(x)) "NaN" else "null"
  if (length(x) == 1 && !inherits(x, "AsIs")) items else paste0("[", paste(items, collapse = ","), "]")
}

# As a model frame names its columns.
text_of <- function(code) paste(deparse(code, 500, backtick = is.call(code)), collapse = " ")

# saveRDS keeps the environments of functions, but not the global one.
is_saved <- function(name, home = environment(fit$terms)) {
  is.environment(home) && environmentName(home) == "" && (name %in% names(home) || is_saved(name, parent.env(home)))
}

evaluated <- function(code) tryCatch(eval(code, environment(fit$terms)), error = function(error) NULL)

training_data <- function() {
  data <- fit[["data"]]
  if (is.null(data) && is_saved(all.vars(fit$call$data)[1])) data <- evaluated(fit$call$data)
  if (is.data.frame(data)) data
}

# Without the training data, any name may be a column, unless it stands where only a constant can.
constant_in <- function(code, is_option) {
  names <- all.vars(code)
  if (length(names) && (any(names %in% names(data)) || (is.null(data) && !is_option))) return(NULL)
  value <- evaluated(code)
  is_column <- length(names) && NROW(value) >= NROW(fit$residuals)
  if ((is.atomic(value) || (is.list(value) && is_option)) && !is_column) value
}

syntax <- function(code, is_option = FALSE) {
  if (!is.null(value <- if (is.language(code)) constant_in(code, is_option) else code)) {
    value <- if (is.list(value)) value else I(as.vector(value))
    return(list(text = substr(text_of(code), 1, 60), value = value))
  }
  if (!is.call(code)) return(list(text = text_of(code), column = text_of(code)))
  name <- sub("^(base|stats|splines|survival):::?", "", text_of(code[[1]]))
  if (is_saved(name) && is.function(evaluated(code[[1]]))) name <- paste("your own", name)
  text <- text_of(code)
  if (name %in% MATCHED) {
    code <- match.call(get(switch(name, cut = "cut.default", ordered = "factor", name)), code)
  }
  given <- as.list(code)[-1]
  keys <- if (is.null(names(given))) rep("", length(given)) else names(given)
  keys[keys %in% c("x", "object", "test", "yes", "no")] <- ""
  given <- Map(syntax, given, keys %in% OPTIONS)
  node <- list(text = text, call = name, arguments = unname(given[keys == ""]))
  if (any(keys != "")) node$options <- given[keys != ""]
  at <- function(x) evaluated(`[[<-`(code, "x", x))
  if (name == "ns" && is.numeric(ends <- code$Boundary.knots)) node$basis <- unclass(at(sort(c(ends, code$knots))))
  if (name == "cut" && length(breaks <- sort(unlist(given$breaks$value))) > 1) {
    breaks <- pmax(pmin(breaks, 1e300), -1e300)
    node$labels <- I(as.character(at(head(breaks, -1) + diff(breaks) / 2)))
  }
  node
}

variable <- function(code, with_constants, is_used) {
  name <- text_of(code)
  kind <- unname(attr(fit$terms, "dataClasses")[name])
  levels <- if (identical(kind, "logical")) c("FALSE", "TRUE") else fit$xlevels[[name]]
  found <- list(text = name, kind = kind, syntax = syntax(with_constants))
  if (length(levels)) found$levels <- I(levels)
  if (is_used && !is.null(given <- fit$contrasts[[name]])) {
    coded <- factor(levels, levels, exclude = NULL)
    contrasts(coded, if (is.character(given)) length(levels) - 1 else ncol(given)) <- given
    found$contrasts <- as.matrix(contrasts(coded))
  }
  found
}

# Each term's variables, and whether each has contrasts or a column for every level, as model.matrix decides.
products <- function(variables) {
  pattern <- attr(fit$terms, "factors")
  if (!attr(fit$terms, "intercept") && length(pattern)) {
    is_factor <- vapply(variables, function(each) length(each$levels) > 1, NA)
    pattern[head(which(pattern > 0 & is_factor), 1)] <- 2
  }
  labels <- attr(fit$terms, "term.labels")
  if (kind == "coxph") labels <- intersect(labels, names(fit$assign))  # strata have no coefficients
  found <- lapply(labels, function(label) {
    codes <- unname(pattern[, label])
    list(label = label, variables = I(which(codes > 0) - 1), full = I(codes[codes > 0] == 2))
  })
  c(if (attr(fit$terms, "intercept") && kind != "coxph") list(list(label = "")), found)
}

coefficients_of <- function() {
  found <- if (is.matrix(coef(fit))) cbind(0, t(coef(fit))) else cbind(as.numeric(coef(fit)))
  replace(found, is.na(found), 0)  # those of aliased columns
}

# predict centres a Cox model on each stratum's means, which it works out from the training rows. So these must be
# found, in the file or in `rows`, and must give the scores that the model remembers.
strata <- function(rows = NULL) {
  rows <- Map(function(cells, name) {
    if (name %in% names(fit$xlevels)) typed(cells, name, fit$xlevels[[name]]) else type.convert(cells, as.is = TRUE)
  }, rows, names(rows))
  frame <- tryCatch(if (length(rows)) model.frame(fit, data = rows) else model.frame(fit), error = function(error) NULL)
  if (NROW(frame) != length(fit$linear.predictors)) return(NULL)
  scores <- drop(model.matrix(fit, data = frame) %*% coefficients_of())
  offset <- if (is.null(model.offset(frame))) 0 else model.offset(frame)
  if (!isTRUE(sd(scores + offset - fit$linear.predictors) < 1e-9)) return(NULL)
  fit$model <<- frame
  weights <- if (is.null(model.weights(frame))) rep(1, nrow(frame)) else model.weights(frame)
  labels <- frame[attr(fit$terms, "specials")$strata]
  unname(lapply(split(seq_along(scores), labels, drop = TRUE, sep = "\r"), function(rows) {
    center <- weighted.mean(scores[rows], weights[rows]) + mean(offset)
    list(labels = I(vapply(labels, function(each) as.character(each[rows[1]]), "")), center = center)
  }))
}

described <- function(path) {
  fit <<- readRDS(path)
  kind <<- class(fit)[1]
  if (!kind %in% names(PACKAGES)) return(list(kind = kind))
  # A formula finds ns and strata only where their packages are attached.
  for (package in c(PACKAGES[[kind]], "splines")) library(package, character.only = TRUE)
  if (is.null(attr(fit$terms, "predvars"))) stop("its terms have lost their predvars")
  data <<- training_data()
  codes <- as.list(attr(fit$terms, "variables"))[-1]
  is_used <- seq_along(codes) %in% row(as.matrix(pattern <- attr(fit$terms, "factors")))[pattern > 0]
  variables <- unname(Map(variable, codes, as.list(attr(fit$terms, "predvars"))[-1], is_used))
  offsets <- c(codes[attr(fit$terms, "offset")], fit$call$offset)
  numbers <- Filter(function(x) is.numeric(x) && !is.object(x) && any(is.finite(x)), c(data, fit[["model"]]))
  texts <- Filter(function(x) is.character(x) || is.factor(x), as.list(data)[all.vars(fit$terms)])
  is_stratified <- !is.null(attr(fit$terms, "specials")$strata)
  names_in <- function(codes) all.vars(as.expression(codes))
  others <- setdiff(names_in(c(codes, fit$call$weights, fit$call$cluster)), names_in(c(codes[is_used], offsets)))
  link <- switch(kind, coxph = "log", multinom = if (is.matrix(coef(fit))) "softmax" else "logit", fit$family$link)
  list(kind = kind, model = list(
    variables = variables,
    products = products(variables),
    coefficients = coefficients_of(),
    offsets = lapply(offsets, syntax),
    link = if (is.null(link)) "identity" else link,
    power = if (isTRUE(grepl("^mu\\^", link))) environment(fit$family$linkfun)$lambda,
    classes = I(as.character(if (kind == "multinom") if (length(fit$lev)) fit$lev else fit$lab)),
    center = if (kind == "coxph" && !is_stratified) sum(fit$means * coefficients_of()) else 0,
    strata = I(as.numeric(attr(fit$terms, "specials")$strata) - 1),
    columns = I(if (is.null(data)) others else names(data)),
    targets = I(all.vars(codes[[1]])),
    texts = unname(Map(function(name, column) list(name, I(as.character(unique(column)))), names(texts), texts)),
    has_data = !is.null(data),
    numbers = unname(Map(function(name, column) list(name, range(column, finite = TRUE)), names(numbers), numbers))
  ))
}

# Cells come as text, and get the type that they had in training. Nothing says whether the x of factor(x) held numbers.
typed <- function(cells, name, levels, prefer_numbers = FALSE) {
  kind <- attr(fit$terms, "dataClasses")[name]
  if (kind %in% c("factor", "ordered")) return(factor(cells, levels, ordered = kind == "ordered"))
  if (kind %in% "character") return(cells)
  if (kind %in% "nmatrix.1") return(cbind(as.numeric(cells)))
  if (is.null(levels) || (prefer_numbers && !anyNA(as.numeric(levels)))) return(as.numeric(cells))
  if (all(levels %in% c("FALSE", "TRUE"))) as.logical(cells) else factor(cells, union(levels, cells))
}

answers <- function(rows) {
  if (kind == "multinom") {
    frame <- model.frame(delete.response(fit$terms), rows, xlev = fit$xlevels, na.action = na.pass)
    scores <- model.matrix(delete.response(fit$terms), frame, contrasts.arg = fit$contrasts) %*% coefficients_of()
    linked <- predict(fit, rows, type = "probs")
    if (ncol(scores) == 1) linked <- ifelse(abs(scores) > 15, plogis(scores), linked)  # where nnet gives just 0 or 1
    return(list(I(c(t(scores))), I(c(t(linked)))))
  }
  types <- switch(kind, coxph = c("lp", "risk"), glm = , negbin = c("link", "response"), c("response", "response"))
  lapply(types, function(type) I(as.vector(predict(fit, rows, type = type))))
}

predicted <- function(cells, levels) {
  rows <- function(prefer_numbers) {
    columns <- Map(typed, cells, names(cells), levels, prefer_numbers)
    kinds <- attr(fit$terms, "dataClasses")
    for (name in setdiff(intersect(names(kinds), all.vars(fit$terms)), names(cells))) {  # as the x of y ~ . - x
      any_cell <- switch(kinds[[name]], logical = FALSE, other = Sys.Date(), numeric = 1, fit$xlevels[[name]][1])
      columns[[name]] <- rep(any_cell, length(cells[[1]]))
    }
    structure(columns, class = "data.frame", row.names = seq_along(cells[[1]]))
  }
  tryCatch(answers(rows(TRUE)), error = function(error) answers(rows(FALSE)))
}

input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  reply <- tryCatch(json(list(result = eval(str2lang(line)))), error = function(error) {
    json(list(error = conditionMessage(error)))
  })
  writeLines(paste0("\ndotscore:", reply), useBytes = TRUE)
  flush(stdout())
}
