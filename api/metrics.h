/* Metrics in Prometheus's text format. */
#pragma once

#include "api/exchange.h"

/* Answers with the metrics of all the services together. Their streams and queries must differ in name. */
void reply_metrics(Exchange *exchange, const Service *const *services, size_t count);
