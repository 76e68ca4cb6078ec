/* `hlo-test --filecheck`, which RUN lines know as FileCheck. */
#pragma once

int filecheck_main(int argc, char **argv);
