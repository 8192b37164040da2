// Frames at 115200 baud, little-endian: type u8, sequence u16, micros u32, payload, CRC u16,
// COBS-encoded and ended by a zero.
#pragma once

#include <stdint.h>

enum Kind : uint8_t { KIND_HELLO, KIND_PRESSURE, KIND_VIBRATION, KIND_HAPTIC = 4 };

void start_link();

// Never waits. A frame that finds the queue full is dropped, and leaves a gap in the sequence.
void send_frame(Kind kind, uint32_t time_us, const void *payload, uint8_t size);
