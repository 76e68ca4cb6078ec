/* Elementary functions on vectors: a template to include after vector.h, with the same parameters.
 * They have HLO's names: exponential_f32x8 and so on. */
