#pragma once

#define ASSAY_API __attribute__((visibility("default")))
