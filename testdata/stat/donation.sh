# peak HEADER BODY BYTES: checks the peak of an entry with two parameters of 1 KiB, p and q.
peak() {
    echo "HloModule m$1
          ENTRY e { p = f32[16,16] parameter(0)  q = f32[16,16] parameter(1)  $2 }" |
        hlo-stat --quiet --budget="peak-memory = $3"
}
alias=', input_output_alias={ {}: (0, {}, may-alias) }'
update='i = s32[] constant(0)  ROOT u = f32[16,16] dynamic-update-slice(p, q, i, i)'
product='lhs_contracting_dims={1}, rhs_contracting_dims={0}'

peak '' "$update" 3KiB
peak "$alias" "$update" 2KiB
peak ', buffer_donor={ (0, {}) }' "$update" 2KiB
peak "$alias" "${update/ROOT/}  ROOT r = f32[16,16] negate(u)" 2KiB
peak "$alias" 'ROOT r = f32[16,16] add(p, q)' 2KiB
peak "$alias" 'ROOT r = f32[16,16] transpose(q), dimensions={1,0}' 2KiB
# A product cannot be written over its own operand.
peak "$alias" "ROOT r = f32[16,16] dot(p, q), $product" 3KiB
# Nor can a result take a parameter's place while that is still to be read.
peak ', input_output_alias={ {0}: (0, {}, may-alias) }' \
    'a = f32[16,16] negate(q)  b = f32[16,16] add(a, p)  ROOT r = (f32[16,16], f32[16,16]) tuple(a, b)' 4KiB
