- input: attention.hlo
  name: attention in blocks agrees with the interpreter, and has the same bits on any threads
  run: |
    hlo-run "$input" --random --compare --threads=2
    for threads in 1 2 5; do
      HLO_KERNELS=evaluated hlo-run "$input" --random --threads=$threads --output-dir="$tmp/$threads"
      diff -r "$tmp/1" "$tmp/$threads"
    done

- input: attention.hlo
  name: its memory is linear in the sequence
  run: |
    for length in 1031 10310 103100; do
      sed "s/1031/$length/g" "$input" | hlo-opt --platform=cpu --stage=buffer-assignment | head -n 1
    done
  stdout: memory.out

- input: attention.hlo
  name: a matrix that is wanted whole, or summed across the blocks, is not divided
  run: |
    hlo-opt --passes=product-tiler "$input" | grep -q 'f32\[1,516,1031\]{2,1,0} exponential'
    sed 's/tuple(out)/tuple(out, weights)/' "$input" | hlo-opt --passes=product-tiler | not grep while
    sed '/ sum = /s/{2}/{1}/; / sums = /s/{0,1}/{0,2}/' "$input" | hlo-opt --passes=product-tiler |
      grep -q 'f32\[1,1031,1031\]{2,1,0} exponential'

# The condition is never run when threads take whole iterations.
- input: map.hlo
  name: threads share the iterations of a loop only if they are independent
  run: |
    export HLO_KERNELS=evaluated
    for edit in '' 's/slice(xs, before/slice(ys, before/' 's/tanh(y), i,/tanh(y), zero,/' \
        's/tuple(add(i, one), xs,/tuple(add(i, one), negate(xs),/' \
        's/tuple(s32\[\] constant(0)/tuple(s32[] constant(3)/' 's/constant(12)/constant(15)/'; do
      sed "$edit" "$input" > "$tmp/loop.hlo"
      hlo-run "$tmp/loop.hlo" --random --compare --threads=3 > /dev/null
      hlo-run "$tmp/loop.hlo" --random --threads=3 --benchmark=1 --profile 2>&1 |
        awk '/pred.. compare/ { tested += $3 } END { print tested ? "in order" : "shared" }'
    done
  stdout: shared.out

- name: a constant is laid out in panels, unless something else reads it
  run: |
    rows=$(seq 6144 | awk '{ printf "%s%d", NR == 1 ? "{{" : NR % 128 == 1 ? "},{" : ",", $1 * $1 % 101 }')
    model() {
      echo "ENTRY main {
        x = f32[48,48] parameter(0)
        w = f32[48,128] constant($rows}})
        y = dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
        ROOT result = $1
      }" > "$tmp/model.hlo"
      hlo-run "$tmp/model.hlo" --random --compare > /dev/null
      hlo-opt --stage=c --vector-bytes=64 "$tmp/model.hlo" | grep -o 'RtAxis columns\[\] = {{.*'
    }
    model 'tanh(y)'
    model 'tuple(y, w)'
    model 'add(y, w)'
  stdout: panels.out
