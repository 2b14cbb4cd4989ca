/* Giving libcurl a socket that is already connected. */
#pragma once

#include <curl/curl.h>

#include "proto/conn.h"

/* Otherwise the brain connects by itself. */
bool handed_is_needed(const struct endpoint *endpoint);

/* The socket that the response to `dial` stands for, or NO_HANDLE. */
os_handle handed_take(struct loop *loop, struct frame *response);

/* For CURLOPT_OPENSOCKETFUNCTION: makes `address` one that nothing can connect to, and gives up `*socket`. */
curl_socket_t handed_socket(os_handle *socket, struct curl_sockaddr *address);
