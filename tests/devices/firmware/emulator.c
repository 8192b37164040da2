// An Uno wired as docs/hardware.md says, in simavr. It never looks at the host's clock.
//
//   emulator FIRMWARE.elf SECONDS FILM_MV_PER_MS JAW_MV CELL_MV...
//
// The vibration film and the first jaw's are a sawtooth from 0 to 5 V, so a reading tells when it was
// taken. The second jaw's is steady. Each byte that the UART sends is printed as "uart CYCLE BYTE",
// and at the end its speed as "baud CYCLE BAUD".

#include <simavr/avr_adc.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdio.h>
#include <stdlib.h>

enum { CLOCK_HZ = 16000000, SUPPLY_MV = 5000, SIDE = 6 };
enum { DDRB = 0x24, PORTB = 0x25, DDRD = 0x2A, PORTD = 0x2B, ADMUX = 0x7C, UCSR0A = 0xC0, UBRR0L = 0xC4 };

static avr_t *avr;
static int film_mv_per_ms, jaw_mv, cell_mv[SIDE][SIDE], last_mv;

static int column_mv(void) {
  const uint8_t *registers = avr->data;
  const int column = registers[PORTB] & registers[DDRB] & 7;
  if (column >= SIDE || (registers[DDRD] >> 2) != 0x3F) return SUPPLY_MV;  // Something floats.
  int sum_mv = 0;
  for (int row = 0; row < SIDE; row++) {
    if (registers[PORTD] >> (2 + row) & 1) sum_mv += cell_mv[row][column];
  }
  return sum_mv;
}

static void on_conversion(avr_irq_t *irq, uint32_t value, void *unused) {
  const int input = avr->data[ADMUX] & 7;
  const int film_mv = avr->cycle * film_mv_per_ms / (CLOCK_HZ / 1000) % SUPPLY_MV;
  const int mv = input == 0 ? column_mv() : input <= 2 ? film_mv : input == 3 ? jaw_mv : 0;
  // Half of the last conversion's charge is left, so a reading that has not settled is wrong.
  avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0 + input), (mv + last_mv) / 2);
  last_mv = mv;
}

static void on_byte(avr_irq_t *irq, uint32_t value, void *unused) {
  printf("uart %llu %u\n", (unsigned long long)avr->cycle, value);
}

static void skip_sleep(avr_t *avr, avr_cycle_count_t cycles) {}

int main(int argc, char **argv) {
  static elf_firmware_t firmware;
  if (argc != 5 + SIDE * SIDE || elf_read_firmware(argv[1], &firmware)) return 2;
  const avr_cycle_count_t last_cycle = atof(argv[2]) * CLOCK_HZ;
  film_mv_per_ms = atoi(argv[3]);
  jaw_mv = atoi(argv[4]);
  for (int cell = 0; cell < SIDE * SIDE; cell++) cell_mv[cell / SIDE][cell % SIDE] = atoi(argv[5 + cell]);

  avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, &firmware);
  avr->frequency = CLOCK_HZ;
  avr->vcc = avr->avcc = SUPPLY_MV;
  avr->sleep = skip_sleep;
  uint32_t no_echo_nor_sleep = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_echo_nor_sleep);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_OUT_TRIGGER), on_conversion, NULL);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_byte, NULL);

  while (avr->cycle < last_cycle) {
    const int state = avr_run(avr);
    if (state == cpu_Done || state == cpu_Crashed) return 1;
  }
  const int divisor = (avr->data[UCSR0A] & 2 ? 8 : 16) * (avr->data[UBRR0L] + 1);
  printf("baud %llu %d\n", (unsigned long long)avr->cycle, CLOCK_HZ / divisor);
}
