// Rows 1-6 on D2-D7. Columns 1-6 on a multiplexer's channels 0-5, chosen by D8-D10 and read on A0.
// The vibration film on A1, and the haptic films on A2 and A3.
// Readings are 10-bit counts of the 5 V supply.
#pragma once

#include <stdint.h>

const uint8_t ROWS = 6;
const uint8_t COLUMNS = 6;
const uint8_t JAWS = 2;

void start_sensors();
uint16_t read_film();
void read_jaws(uint16_t counts[JAWS]);
void read_row(uint8_t row, uint16_t counts[COLUMNS]);
