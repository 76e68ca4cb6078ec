# Each file checks that its opcode is gone, and that the interpreter's result is unchanged.
- include: "*.hlo"

- name: an asynchronous call on what has no zero
  run: |
    echo 'ENTRY e { p = opaque[] parameter(0) s = ((opaque[]), f32[]) custom-call-start(p), custom_call_target="f"
      ROOT d = f32[] custom-call-done(s) }' | hlo-opt --passes=async-to-sync
  error: "async-to-sync cannot rewrite 's'"
