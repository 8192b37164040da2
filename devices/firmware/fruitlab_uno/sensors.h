// Rows 1-6 on D2-D7. Columns 1-6 on a multiplexer's channels 0-5, chosen by D8-D10 and read on A0.
// The film on A1. Readings are 10-bit counts of the 5 V supply.
#pragma once

#include <stdint.h>

const uint8_t ROWS = 6;
const uint8_t COLUMNS = 6;

void start_sensors();
uint16_t read_film();
void read_row(uint8_t row, uint16_t counts[COLUMNS]);
