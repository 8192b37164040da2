#include "link.h"

#include <avr/interrupt.h>
#include <util/crc16.h>

const uint32_t BAUD = 115200;
const uint8_t FRAMING_SIZE = 11;  // Head, CRC, the first block's length and the final zero.

// With 256 places, the 8-bit indices wrap by themselves and are read in one instruction.
static volatile uint8_t queue[256];
static volatile uint8_t queued_to, sent_to;

// The frame being stuffed lies past queued_to, where the interrupt does not look yet.
static uint8_t block_start, end;
static uint16_t crc, sequence;

ISR(USART_UDRE_vect) {
  if (sent_to == queued_to) {
    UCSR0B &= ~_BV(UDRIE0);
  } else {
    UDR0 = queue[sent_to++];
  }
}

static void next_block() {
  queue[block_start] = end - block_start;
  block_start = end++;
}

// No frame is long enough to need COBS's rule for a run of 254 bytes.
static void stuff(const void *data, uint8_t size) {
  for (uint8_t i = 0; i < size; i++) {
    const uint8_t value = static_cast<const uint8_t *>(data)[i];
    crc = _crc_xmodem_update(crc, value);
    if (value) {
      queue[end++] = value;
    } else {
      next_block();
    }
  }
}

void start_link() {
  UCSR0A = _BV(U2X0);
  UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
  UBRR0 = (F_CPU / 4 / BAUD - 1) / 2;
  UCSR0B = _BV(TXEN0);
  queue[queued_to++] = 0;  // Ends whatever half of a frame the host heard before the reset.
}

void send_frame(Kind kind, uint32_t time_us, const void *payload, uint8_t size) {
  const uint16_t number = sequence++;
  const uint8_t room = sent_to - queued_to - 1;
  if (room < size + FRAMING_SIZE) return;

  block_start = queued_to;
  end = block_start + 1;
  crc = 0xFFFF;
  stuff(&kind, sizeof kind);
  stuff(&number, sizeof number);
  stuff(&time_us, sizeof time_us);
  stuff(payload, size);
  const uint16_t checksum = crc;
  stuff(&checksum, sizeof checksum);
  next_block();
  queue[block_start] = 0;

  queued_to = end;
  UCSR0B |= _BV(UDRIE0);
}
