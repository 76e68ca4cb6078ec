# Each file checks that its opcode is gone, and that the interpreter's result is unchanged.
- include: "*.hlo"
