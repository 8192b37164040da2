// Firmware for an Arduino Uno: a 6x6 pressure array at 20 Hz, a vibration film at 200 Hz and a haptic
// film on each jaw at 100 Hz. It can't tell which are fitted, so it sends all, and the station chooses.
// It has run only in an emulator. The wiring is in docs/hardware.md.
//
// It uses no Arduino library, so it also builds with avr-gcc alone. Don't add Serial, which
// claims the same interrupt as link.cpp.

#include <avr/interrupt.h>
#include <avr/sleep.h>

#include "link.h"
#include "sensors.h"

const uint16_t PRESSURE_HZ = 20;
const uint16_t VIBRATION_HZ = 200;
const uint16_t HAPTIC_HZ = 100;
const uint32_t TICK_US = 1000000 / VIBRATION_HZ;
const uint8_t TICKS_PER_SCAN = VIBRATION_HZ / PRESSURE_HZ;
const uint8_t TICKS_PER_TOUCH = VIBRATION_HZ / HAPTIC_HZ;

const struct {
  uint16_t pressure_hz, vibration_hz;
  char firmware[16];
} HELLO = {PRESSURE_HZ, VIBRATION_HZ, "fruitlab uno 2"};

static volatile bool is_tick_due;
static uint32_t now_us;
static uint8_t tick_of_second;
static uint16_t cells[ROWS][COLUMNS];

ISR(TIMER1_COMPA_vect) { is_tick_due = true; }

static void start_ticking() {
  TCCR1B = 0;
  TCCR1A = 0;
  TCNT1 = 0;
  TCCR1B = _BV(WGM12) | _BV(CS11);  // An eighth of the clock, cleared on a match.
  OCR1A = F_CPU / 8 / VIBRATION_HZ - 1;
  TIFR1 = _BV(OCF1A);
  TIMSK1 = _BV(OCIE1A);
}

static void wait_for_tick() {
  cli();
  while (!is_tick_due) {
    // The instruction after sei always runs, so the tick can't slip in before the sleep.
    sei();
    sleep_cpu();
    cli();
  }
  is_tick_due = false;
  sei();
}

void setup() {
  cli();
  start_sensors();
  start_link();
  send_frame(KIND_HELLO, now_us, &HELLO, sizeof HELLO);
  start_ticking();
  set_sleep_mode(SLEEP_MODE_IDLE);
  sleep_enable();
  sei();
}

// Nothing here waits for the serial line, so every pass ends within its tick.
void loop() {
  wait_for_tick();
  const uint16_t film = read_film();
  // Before any frame is queued, which takes a varying time.
  const bool is_touch_due = (tick_of_second + 1) % TICKS_PER_TOUCH == 0;
  uint16_t jaws[JAWS];
  if (is_touch_due) read_jaws(jaws);
  now_us += TICK_US;

  // Said every second, since not every host resets the board by opening its port.
  if (++tick_of_second == VIBRATION_HZ) {
    tick_of_second = 0;
    send_frame(KIND_HELLO, now_us, &HELLO, sizeof HELLO);
  }
  send_frame(KIND_VIBRATION, now_us, &film, sizeof film);
  if (is_touch_due) send_frame(KIND_HAPTIC, now_us, jaws, sizeof jaws);

  // One row a tick, because all 36 cells at once would make the film's next reading late.
  const uint8_t row = tick_of_second % TICKS_PER_SCAN - 1;
  if (row < ROWS) read_row(row, cells[row]);
  if (row == ROWS - 1) {
    const uint32_t mid_scan_us = now_us - (ROWS - 1) * TICK_US / 2;
    send_frame(KIND_PRESSURE, mid_scan_us, cells, sizeof cells);
  }
}

#ifndef ARDUINO
int main() {
  setup();
  for (;;) loop();
}
#endif
