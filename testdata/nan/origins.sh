# origin NAME BODY: the NaN in the result of BODY comes from NAME. In each, `first` has a NaN at 0,
# `second` has one at 1, `huge` has an infinity at 2, and `both` has both NaNs.
origin() {
    echo "sum { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = f32[] add(a, b) }
          most { d = f32[] parameter(0)  e = f32[] parameter(1)  ROOT f = f32[] maximum(d, e) }
          ENTRY main {
            x = f32[3] parameter(0)  y = f32[3] parameter(1)  given = f32[3] parameter(2)
            zero = f32[] constant(0)  one = s32[] constant(1)
            first = f32[3] sqrt(x)  second = f32[3] log(y)  huge = f32[3] exponential(x)
            both = f32[3] add(first, second)
            $2 }" |
        not hlo-run --explain-nan --input='{-1, 1, 100}' --input='{1, -1, 1}' \
            --input='{1, 1, nan}' 2>&1 | grep "error: the NaN.* comes from '$1'" ||
        { echo "not from $1: $2" >&2; false; }
}

origin first 'ROOT r = f32[3] negate(both)'
origin second 'ROOT r = f32[3] reverse(both), dimensions={0}'
origin second 'ROOT r = f32[1] dynamic-slice(both, one), dynamic_slice_sizes={1}'
origin second 'i = s32[1] constant({1})
    ROOT r = f32[] gather(both, i), offset_dims={}, collapsed_slice_dims={0}, start_index_map={0},
        index_vector_dim=0, slice_sizes={1}'
origin second 'u = f32[1] constant({0})  i = s32[] constant(0)
    w = f32[3] dynamic-update-slice(both, u, i)
    ROOT r = f32[] reduce(w, zero), dimensions={0}, to_apply=sum'
origin second 'p = pred[3] constant({0, 1, 1})  s = f32[3] select(p, both, x)
    ROOT r = f32[] dot(s, huge), lhs_contracting_dims={0}, rhs_contracting_dims={0}'
origin huge 'ROOT r = f32[3] subtract(huge, huge)'
origin huge 'z = f32[3] constant({1, 1, 0})
    ROOT r = f32[] dot(z, huge), lhs_contracting_dims={0}, rhs_contracting_dims={0}'
origin given 'n = f32[3] negate(given)  ROOT r = (f32[3], f32[3]) tuple(huge, n)'
# A mask of -inf is not to blame for a row that it covers whole.
origin shifted 'low = f32[] constant(-inf)  row = f32[3] broadcast(low), dimensions={}
    m = f32[] reduce(row, low), dimensions={0}, to_apply=most  ms = f32[3] broadcast(m), dimensions={}
    shifted = f32[3] subtract(row, ms)  ROOT r = f32[3] exponential(shifted)'
# A constant NaN is the doing of the select, unless it only stands for another.
nans='bad = f32[] constant(nan)  nans = f32[3] broadcast(bad), dimensions={}'
origin r "$nans  p = pred[3] compare(x, y), direction=LT  ROOT r = f32[3] select(p, nans, x)"
origin second "$nans  p = pred[3] compare(second, second), direction=NE
    ROOT r = f32[3] select(p, nans, second)"
