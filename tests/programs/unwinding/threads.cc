// SPDX-License-Identifier: GPL-2.0

// threads ROUNDS: two threads sort and fill maps, while a signal interrupts them wherever they are.

#include <algorithm>
#include <csignal>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include <sys/time.h>

#define FUNCTION __attribute__((noipa))

namespace work {

volatile unsigned long sink;

FUNCTION void count()
{
	for (int i = 0; i < 100000; i++)
		sink = sink + 1;
}

FUNCTION void on_signal(int)
{
	count();
	sink = 0;
}

struct Job {
	virtual void round() = 0;

	FUNCTION void repeat(int rounds)
	{
		for (int i = 0; i < rounds; i++) {
			round();
			std::this_thread::sleep_for(std::chrono::milliseconds(1));
		}
	}
};

struct Sorter : Job {
	FUNCTION void round() override
	{
		std::vector<std::string> words;

		for (unsigned i = 0; i < 2000; i++)
			words.push_back(std::to_string(i * 2654435761U) + " is a long word");
		std::sort(words.begin(), words.end());
		sink = words.size();
	}
};

struct Mapper : Job {
	FUNCTION void round() override
	{
		std::map<unsigned, std::string> map;

		for (unsigned i = 0; i < 2000; i++)
			map[i * 2654435761U] = std::to_string(i / 3.0);
		sink = map.size();
	}
};

} // namespace work

int main(int argc, char *argv[])
{
	const itimerval often = { { 0, 10000 }, { 0, 10000 } };
	work::Sorter sorter;
	work::Mapper mapper;

	if (argc != 2 || std::signal(SIGPROF, work::on_signal) == SIG_ERR ||
	    setitimer(ITIMER_PROF, &often, nullptr) < 0)
		return 2;

	std::thread first(&work::Job::repeat, &sorter, std::stoi(argv[1]));
	std::thread second(&work::Job::repeat, &mapper, std::stoi(argv[1]));

	first.join();
	second.join();
}
