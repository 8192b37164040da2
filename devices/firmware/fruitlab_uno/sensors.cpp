#include "sensors.h"

#include <avr/io.h>

const uint8_t ROW_PINS = 0b11111100;     // Port D.
const uint8_t SELECT_PINS = 0b00000111;  // Port B.
const uint8_t COLUMN_INPUT = 0;
const uint8_t FILM_INPUT = 1;
const uint8_t FIRST_JAW_INPUT = 2;

static uint16_t convert() {
  ADCSRA |= _BV(ADSC);
  loop_until_bit_is_clear(ADCSRA, ADSC);
  return ADC;
}

static uint16_t read_settled(uint8_t input) {
  ADMUX = _BV(REFS0) | input;
  convert();  // This one still holds some of the last input's charge.
  return convert();
}

void start_sensors() {
  // Idle rows are grounded. Left floating, three pressed corners would show a ghost at the fourth.
  DDRD |= ROW_PINS;
  DDRB |= SELECT_PINS;
  DIDR0 = _BV(COLUMN_INPUT) | _BV(FILM_INPUT) | _BV(FIRST_JAW_INPUT) | _BV(FIRST_JAW_INPUT + 1);
  ADCSRA = _BV(ADEN) | _BV(ADPS2) | _BV(ADPS1) | _BV(ADPS0);  // 125 kHz.
  read_film();  // The first conversion takes twice as long.
}

uint16_t read_film() { return read_settled(FILM_INPUT); }

void read_jaws(uint16_t counts[JAWS]) {
  for (uint8_t jaw = 0; jaw < JAWS; jaw++) counts[jaw] = read_settled(FIRST_JAW_INPUT + jaw);
}

void read_row(uint8_t row, uint16_t counts[COLUMNS]) {
  PORTD |= _BV(PD2 + row);
  for (uint8_t column = 0; column < COLUMNS; column++) {
    PORTB = (PORTB & ~SELECT_PINS) | column;
    counts[column] = read_settled(COLUMN_INPUT);
  }
  PORTD &= ~ROW_PINS;
}
