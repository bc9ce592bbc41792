// SPDX-License-Identifier: GPL-2.0
#include "shots.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unwind.h>

#include "model/stack-copy.h"

#define MAX_SHOTS 8192
#define MAX_INSTRUCTION_SIZE 15
#define TRAP_FLAG 0x100
#define TIMER_USEC 200

Shot *shots;
volatile size_t n_shots;

static size_t n_wanted;
static uint64_t stack_top;

/* The calls that have not returned, outermost first. */
static struct {
	uint64_t slot, address;
} calls[SHOT_MAX_CALLERS];
static size_t n_calls;
static uint64_t last_pc, last_sp;

static void begin(int signal, void (*handler)(int, siginfo_t *, void *), size_t n)
{
	pthread_attr_t attributes;
	size_t size;
	void *stack;

	if (!shots)
		shots = mmap(NULL, MAX_SHOTS * sizeof(*shots), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (shots == MAP_FAILED || pthread_getattr_np(pthread_self(), &attributes) != 0 ||
	    pthread_attr_getstack(&attributes, &stack, &size) != 0)
		abort();

	pthread_attr_destroy(&attributes);
	stack_top = (uintptr_t)stack + size;
	n_shots = 0;
	n_wanted = n;
	sigaction(signal, &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO },
		  NULL);
}

static Shot *take(const greg_t *g)
{
	Shot *shot = &shots[n_shots++];

	if (n_shots > MAX_SHOTS)
		abort();

	shot->registers = (struct user_regs_struct){
		.rax = g[REG_RAX],
		.rbx = g[REG_RBX],
		.rcx = g[REG_RCX],
		.rdx = g[REG_RDX],
		.rsi = g[REG_RSI],
		.rdi = g[REG_RDI],
		.rbp = g[REG_RBP],
		.rsp = g[REG_RSP],
		.r8 = g[REG_R8],
		.r9 = g[REG_R9],
		.r10 = g[REG_R10],
		.r11 = g[REG_R11],
		.r12 = g[REG_R12],
		.r13 = g[REG_R13],
		.r14 = g[REG_R14],
		.r15 = g[REG_R15],
		.rip = g[REG_RIP],
	};
	shot->address = g[REG_RSP] - STACK_RED_ZONE;
	shot->size = MIN(stack_top - shot->address, SHOT_MAX_BYTES) & ~UINT64_C(7);
	shot->n_callers = 0;

	/* The sanitizer's memcpy() would object to the gaps that it leaves between variables. */
	for (size_t i = 0; i < shot->size / sizeof(uint64_t); i++)
		shot->bytes[i] = ((const volatile uint64_t *)shot->address)[i];
	return shot;
}

typedef struct Trace {
	Shot *shot;
	bool has_left_handler;
} Trace;

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *userdata)
{
	Trace *trace = userdata;
	Shot *shot = trace->shot;
	int was_interrupted;
	uint64_t pc = _Unwind_GetIPInfo(context, &was_interrupted);

	if (trace->has_left_handler && pc != 0 && shot->n_callers < SHOT_MAX_CALLERS) {
		/* Neither this nor the signal's trampoline before it is a return address. */
		if (was_interrupted && shot->n_callers > 0)
			shot->callers[shot->n_callers - 1]++;
		shot->callers[shot->n_callers++] = pc + was_interrupted;
	}

	trace->has_left_handler |= was_interrupted;
	return _URC_NO_REASON;
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	if (n_shots < n_wanted)
		_Unwind_Backtrace(
			note_frame,
			&(Trace){ .shot = take(((ucontext_t *)context)->uc_mcontext.gregs) });
}

void shots_on_request(void (*run)(void))
{
	begin(SIGTRAP, on_signal, MAX_SHOTS);
	run();
}

__attribute__((noinline)) void shoot(void)
{
	__asm__ volatile("int3" ::: "memory");
}

void shots_by_timer(void (*run)(void), size_t n)
{
	/* Whatever is done only once, in it or in libgcc, is not to be interrupted. */
	shots_on_request(shoot);
	run();

	begin(SIGALRM, on_signal, n);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, TIMER_USEC }, { 0, TIMER_USEC } }, NULL);
	while (n_shots < n)
		run();
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
}

static void on_step(int signal, siginfo_t *info, void *context)
{
	greg_t *g = ((ucontext_t *)context)->uc_mcontext.gregs;
	uint64_t pc = g[REG_RIP], sp = g[REG_RSP], top = *(const uint64_t *)sp;
	Shot *shot;

	/* The first time, all calls but the one to shoot() are below the frames to come. */
	if (last_sp == 0) {
		on_signal(signal, info, context);
		for (n_calls = 0; n_calls + 1 < shots->n_callers; n_calls++) {
			calls[n_calls].slot = UINT64_MAX;
			calls[n_calls].address = shots->callers[shots->n_callers - 1 - n_calls];
		}
		n_shots = 0;
		last_sp = 1;
		g[REG_EFL] |= TRAP_FLAG;
		return;
	}

	while (calls[n_calls - 1].slot < sp)
		n_calls--;

	/* A call pushes the address of the next instruction, and goes elsewhere. */
	if (sp == last_sp - sizeof(top) && top > last_pc && top <= last_pc + MAX_INSTRUCTION_SIZE &&
	    (pc < last_pc || pc > top)) {
		calls[n_calls].slot = sp;
		calls[n_calls++].address = top;
	}
	last_pc = pc;
	last_sp = sp;

	if (calls[n_calls - 1].slot == UINT64_MAX) {
		if (n_shots > 0)
			g[REG_EFL] &= ~TRAP_FLAG;
		return;
	}

	shot = take(g);
	for (size_t i = n_calls; i-- > 0;)
		shot->callers[shot->n_callers++] = calls[i].address;
}

void shots_by_stepping(void (*run)(void))
{
	begin(SIGTRAP, on_step, MAX_SHOTS);
	last_sp = 0;
	shoot();
	run();
	__asm__ volatile("nop" ::: "memory");
}
