/* A client's request as libcurl sends it to another node. */
#pragma once

#include "server/cluster/relay.h"

#include <curl/curl.h>

bool request_only_reads(const Exchange *exchange);
/* Returns the headers, which must outlive the handle. */
struct curl_slist *relay_request_prepare(CURL *handle, Exchange *exchange, const Destination *destination);
