// What the host may ask of the board.
#pragma once

#include "link.h"

// Carries out one request and queues its reply. Returns false for a message that is no request.
bool request_serve(const struct message *request);
