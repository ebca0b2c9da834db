// The words of records' `element` arithmetic that follow from more basic ones, once for every backend.
//
// A backend includes this in the namespace of its `Pack<T>` and `Mask<T>`, which act as one number and one bool. It
// defines SHUNT_WORD, `PackOf`, the concepts `Real` and `Whole`, the operators, and the functions that are used here.
// Compilers without a standard library read this too.

template <class T>
SHUNT_WORD Mask<T> isnan(Pack<T> x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

// With a NaN, these give NaN.
template <class A, class B, class P = PackOf<A, B>>
SHUNT_WORD P maximum(A a, B b) {
  return where(P(a) > P(b) || isnan(P(a)), a, b);
}
template <class A, class B, class P = PackOf<A, B>>
SHUNT_WORD P minimum(A a, B b) {
  return where(P(a) < P(b) || isnan(P(a)), a, b);
}

template <Real T>
SHUNT_WORD Pack<T> sigmoid(Pack<T> x) {
  return 1 / (1 + exp(-x));
}

// Halves go to the even neighbour.
template <class T>
SHUNT_WORD Pack<T> round(Pack<T> x) {
  return nearbyint(x);
}

template <Real T>
SHUNT_WORD Pack<T> trunc_divide(Pack<T> a, Pack<T> b) {
  return trunc(a / b);
}

template <Whole T>
SHUNT_WORD Pack<T> fmod(Pack<T> a, Pack<T> b) {
  return a - (trunc_divide(a, b) * b);
}

// Where rounding down and rounding towards 0 differ.
template <class T>
SHUNT_WORD Mask<T> rounds_apart(Pack<T> rest, Pack<T> divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0);
}

template <class T>
  requires Real<T> || Whole<T>
SHUNT_WORD Pack<T> remainder(Pack<T> a, Pack<T> b) {
  const Pack<T> rest = fmod(a, b);
  return where(rounds_apart(rest, b), rest + b, rest);
}

template <Whole T>
SHUNT_WORD Pack<T> floor_divide(Pack<T> a, Pack<T> b) {
  const Pack<T> quotient = trunc_divide(a, b);
  return where(rounds_apart(a - (quotient * b), b), quotient - 1, quotient);
}

// Consistent with `remainder`, which floor(a / b) is not when the quotient rounds up to a whole number.
template <Real T>
SHUNT_WORD Pack<T> floor_divide(Pack<T> a, Pack<T> b) {
  const Pack<T> rest = fmod(a, b);
  const Pack<T> quotient = round((a - rest) / b) - where(rounds_apart(rest, b), 1, 0);
  return where(b == 0, a / b, where(quotient == 0, copysign(quotient, a / b), quotient));
}

template <Whole T>
SHUNT_WORD Pack<T> pow(Pack<T> base, Pack<T> exponent) {
  // A negative power is 0, unless the base is 1 or -1.
  const Mask<T> vanishes = exponent < 0 && abs(base) != 1;
  Pack<T> power = 1;
  for (exponent = where(exponent < 0, exponent & Pack<T>(1), exponent); any_lane(exponent > 0);
       exponent = halved(exponent)) {
    power = where((exponent & Pack<T>(1)) == 1, power * base, power);
    base = base * base;
  }
  return where(vanishes, 0, power);
}
