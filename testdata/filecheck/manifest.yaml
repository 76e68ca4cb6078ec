- {name: the built-in FileCheck, run: [./run-cases, hlo-test, --filecheck]}
- {name: LLVM's FileCheck agrees, run: [./run-cases, FileCheck-14], needs: FileCheck-14}
- name: failures are explained
  run: [hlo-test, --filecheck, explained.txt]
  stdin: explained.in
  status: 1
  stderr: explained.err
- name: numeric variables are refused
  run: "echo 'CHECK: [[#N:]]' > \"$tmp/c\"; echo 1 | FileCheck \"$tmp/c\""
  status: 2
  error: are not supported
