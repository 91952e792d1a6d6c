// Enough of the host's API for the members of structs, and for the signatures of functions whose bodies are left out.
#pragma once

typedef int hipError_t;
typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;
