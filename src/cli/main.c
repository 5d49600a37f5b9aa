#include "cli/run.h"

int main(int argc, char **argv)
{
	return varsnoop_run(argc, argv);
}
