// Reducers: start, add, merge and finish. Each holds N independent lanes as arrays, which is the form the CPU
// vectorises; a GPU thread holds one. `setting` is the op's number: a norm's p, a variance's correction.
#pragma once
#include "scalar.h"

namespace wb::reducer {

// A float32 total is kept in float64, and a float64 total with its rounding error beside it.
template <class T, int N> struct Total {
  i64 sum[N];
  WB_INLINE void start(int lane) { sum[lane] = 0; }
  WB_INLINE void add(int lane, i64 x) { sum[lane] += x; }
  WB_INLINE void merge(int lane, const Total& other, int from) { sum[lane] += other.sum[from]; }
  WB_INLINE i64 value(int lane) const { return sum[lane]; }
};

template <int N> struct Total<f32, N> {
  f64 sum[N];
  WB_INLINE void start(int lane) { sum[lane] = 0; }
  WB_INLINE void add(int lane, f64 x) { sum[lane] += x; }
  WB_INLINE void scale(int lane, f64 factor) { sum[lane] *= factor; }
  WB_INLINE void merge(int lane, const Total& other, int from, f64 factor = 1) { sum[lane] += other.sum[from] * factor; }
  WB_INLINE f64 value(int lane) const { return sum[lane]; }
};

template <int N> struct Total<f64, N> {
  f64 sum[N], error[N];
  WB_INLINE void start(int lane) { sum[lane] = error[lane] = 0; }
  WB_INLINE void add(int lane, f64 x) {
    const f64 next = sum[lane] + x, taken = next - sum[lane];
    error[lane] += (sum[lane] - (next - taken)) + (x - taken);
    sum[lane] = next;
  }
  WB_INLINE void scale(int lane, f64 factor) { sum[lane] *= factor, error[lane] *= factor; }
  WB_INLINE void merge(int lane, const Total& other, int from, f64 factor = 1) {
    add(lane, other.sum[from] * factor);
    error[lane] += other.error[from] * factor;
  }
  // Once the sum is infinite its error is NaN and means nothing.
  WB_INLINE f64 value(int lane) const { return error[lane] == error[lane] ? sum[lane] + error[lane] : sum[lane]; }
};

template <class T, int N> struct sum {
  Total<T, N> total;
  WB_INLINE void start(int lane) { total.start(lane); }
  WB_INLINE void add(int lane, T x, i64, f64) { total.add(lane, x); }
  WB_INLINE void merge(int lane, const sum& other, int from, f64) { total.merge(lane, other.total, from); }
  WB_INLINE T finish(int lane, i64, f64) const { return T(total.value(lane)); }
};

template <class T, int N> struct mean : sum<T, N> {
  WB_INLINE T finish(int lane, i64 count, f64) const { return T(this->total.value(lane) / f64(count)); }
};

// For terms between 0 and 1, which can neither cancel nor overflow. On a GPU, Kahan's sum then does as well as
// float64, whose conversions would compete with the exponentials for one slow unit. Terms gather in `rest`, and after
// each pack settle() moves as much of that into the sum as it can hold.
template <class T, int N> struct termSum : sum<T, N> {
  WB_INLINE void settle() {}
};
#ifdef __CUDACC__
template <> struct termSum<f32, 1> {
  f32 sum, rest;
  WB_INLINE void start(int) { sum = rest = 0; }
  WB_INLINE void add(int, f32 x, i64, f64) { rest += x; }
  WB_INLINE void settle() {
    const f32 next = sum + rest;
    rest -= next - sum, sum = next;
  }
  WB_INLINE void merge(int, const termSum& other, int, f64) {
    const f32 next = sum + other.sum, taken = next - sum;
    rest += other.rest + ((sum - (next - taken)) + (other.sum - taken)), sum = next;
  }
  WB_INLINE f32 finish(int, i64, f64) const { return sum + rest; }
};
#endif

template <class T, int N> struct prod {
  decltype(Total<T, 1>().value(0)) product[N];
  WB_INLINE void start(int lane) { product[lane] = 1; }
  WB_INLINE void add(int lane, T x, i64, f64) { product[lane] *= x; }
  WB_INLINE void merge(int lane, const prod& other, int from, f64) { product[lane] *= other.product[from]; }
  WB_INLINE T finish(int lane, i64, f64) const { return T(product[lane]); }
};

template <class T, int N, bool LARGEST> struct Extreme {
  T best[N];
  WB_INLINE void start(int lane) { best[lane] = LARGEST ? lowest<T>() : highest<T>(); }
  WB_INLINE void add(int lane, T x, i64, f64) {
#if __CUDA_ARCH__ >= 800
    if constexpr (isSame<T, f32> && LARGEST) asm("max.NaN.f32 %0, %0, %1;" : "+f"(best[lane]) : "f"(x));
    else
#endif
    best[lane] = LARGEST ? scalar::maximum(x, best[lane]) : scalar::minimum(x, best[lane]);
  }
  WB_INLINE void merge(int lane, const Extreme& other, int from, f64) { add(lane, other.best[from], 0, 0); }
  WB_INLINE T finish(int lane, i64, f64) const { return best[lane]; }
};
template <class T, int N> using max = Extreme<T, N, true>;
template <class T, int N> using min = Extreme<T, N, false>;

// NaN beats every number, and the earlier of two equals wins. A lane that never improves on its start has only
// seen the worst value; it can win only if the whole row is that value, and then position 0 is right.
template <class T, int N, bool LARGEST> struct ExtremePosition {
  i64 position[N];
  T best[N];
  static WB_INLINE bool beats(T a, T b) { return !(LARGEST ? a <= b : a >= b) & (b == b); }
  WB_INLINE void start(int lane) { best[lane] = LARGEST ? lowest<T>() : highest<T>(), position[lane] = 0; }
  WB_INLINE void add(int lane, T x, i64 at, f64) {
    const bool wins = beats(x, best[lane]);
    best[lane] = wins ? x : best[lane];
    position[lane] = wins ? at : position[lane];
  }
  WB_INLINE void merge(int lane, const ExtremePosition& other, int from, f64) {
    const T x = other.best[from];
    const i64 at = other.position[from];
    const bool wins = beats(x, best[lane]) | ((at < position[lane]) & !beats(best[lane], x));
    best[lane] = wins ? x : best[lane];
    position[lane] = wins ? at : position[lane];
  }
  WB_INLINE i64 finish(int lane, i64, f64) const { return position[lane]; }
};
template <class T, int N> using argmax = ExtremePosition<T, N, true>;
template <class T, int N> using argmin = ExtremePosition<T, N, false>;

// Sums exp(x - anchor). The anchor moves only for an x well above it, so that the rounding of each rescaling
// dies away instead of piling up along a rising row.
template <class T, int N> struct logsumexp {
  Total<T, N> total;
  T anchor[N];
  static WB_INLINE T gap(T a, T b) { return a == b ? T(0) : a - b; }
  WB_INLINE void start(int lane) { total.start(lane), anchor[lane] = lowest<T>(); }
  WB_INLINE void add(int lane, T x, i64, f64) {
    const T above = gap(x, anchor[lane]);
    const bool moves = above > T(1);
    const T term = scalar::decay(moves ? -above : above);
#ifdef __CUDACC__
    if (moves) total.scale(lane, term);
#else
    total.scale(lane, moves ? term : T(1));
#endif
    total.add(lane, moves ? T(1) : term);
    anchor[lane] = moves ? x : anchor[lane];
  }
  WB_INLINE void merge(int lane, const logsumexp& other, int from, f64) {
    const T above = gap(other.anchor[from], anchor[lane]), factor = scalar::decay(-scalar::abs(above));
    total.scale(lane, above > 0 ? factor : T(1));
    total.merge(lane, other.total, from, above > 0 ? T(1) : factor);
    anchor[lane] = above > 0 ? other.anchor[from] : anchor[lane];
  }
  WB_INLINE T finish(int lane, i64, f64) const { return T(anchor[lane] + scalar::log(total.value(lane))); }
};

// For float32 only: float64 holds the P-th power of every float32, so nothing needs scaling.
template <class T, int N, int P> struct WideNorm : sum<T, N> {
  WB_INLINE void add(int lane, T x, i64, f64) {
    const f64 size = scalar::abs(x);
    this->total.add(lane, P == 2 ? size * size : size * size * size);
  }
  WB_INLINE T finish(int lane, i64, f64) const {
    const f64 powers = this->total.value(lane);
    return T(P == 2 ? scalar::sqrt(powers) : scalar::pow(powers, 1.0 / P));
  }
};
template <class T, int N> using wideNorm2 = WideNorm<T, N, 2>;
template <class T, int N> using wideNorm3 = WideNorm<T, N, 3>;

// Sums (|x| / scale)^p, where the scale is the size whose term is the greatest: the largest size for p > 0 and
// the smallest for p < 0. No term exceeds 1, so none overflows, and those that underflow do not matter.
template <class T, int N, bool SQUARES, bool NEGATIVE> struct ScaledNorm {
  Total<T, N> total;
  T scale[N];
  static WB_INLINE bool leads(T a, T b) { return NEGATIVE ? a < b : a > b; }
  static WB_INLINE f64 lesserTerm(T a, T b, f64 p) {
    const f64 ratio = a == b ? 1.0 : f64(a < b ? a : b) / f64(a < b ? b : a);
    return SQUARES ? ratio * ratio : scalar::pow(ratio, scalar::abs(p));
  }
  WB_INLINE void start(int lane) { total.start(lane), scale[lane] = NEGATIVE ? highest<T>() : T(0); }
  WB_INLINE void add(int lane, T x, i64, f64 p) {
    const T size = scalar::abs(x);
    const bool moves = leads(size, scale[lane]);
    const f64 term = lesserTerm(size, scale[lane], p);
    total.scale(lane, moves ? term : 1.0);
    total.add(lane, moves ? 1.0 : term);
    scale[lane] = moves ? size : scale[lane];
  }
  WB_INLINE void merge(int lane, const ScaledNorm& other, int from, f64 p) {
    const bool moves = leads(other.scale[from], scale[lane]);
    const f64 factor = lesserTerm(other.scale[from], scale[lane], p);
    total.scale(lane, moves ? factor : 1.0);
    total.merge(lane, other.total, from, moves ? 1.0 : factor);
    scale[lane] = moves ? other.scale[from] : scale[lane];
  }
  WB_INLINE T finish(int lane, i64, f64 p) const {
    const f64 terms = total.value(lane);
    if (terms == terms && (scale[lane] == 0 || scale[lane] == highest<T>())) return scale[lane];
    return T(scale[lane] * (SQUARES ? scalar::sqrt(terms) : scalar::pow(terms, 1 / p)));
  }
};
template <class T, int N> using scaledNorm2 = ScaledNorm<T, N, true, false>;
template <class T, int N> using positiveNorm = ScaledNorm<T, N, false, false>;
template <class T, int N> using negativeNorm = ScaledNorm<T, N, false, true>;

// The same for float32 and p > 1, where a ratio too small for float32 cannot matter. As in logsumexp, the scale
// moves only for a size well above it.
template <class T, int N> struct steepNorm : positiveNorm<T, N> {
  WB_INLINE void add(int lane, T x, i64, f64 p) {
    const T size = scalar::abs(x), scale = this->scale[lane];
    const bool moves = size * T(p / (p + 1)) > scale;
    const T ratio = size == scale ? T(1) : (moves ? scale : size) / (moves ? size : scale);
#ifdef __CUDACC__
    const T term = __powf(ratio, T(p));
#else
    const T term = scalar::pow(ratio, T(p));
#endif
    this->total.scale(lane, moves ? term : T(1));
    this->total.add(lane, moves ? T(1) : term);
    this->scale[lane] = moves ? size : scale;
  }
#ifdef __CUDACC__
  WB_INLINE void merge(int lane, const steepNorm& other, int from, f64 p) {
    const T mine = this->scale[lane], theirs = other.scale[from];
    const T factor = mine == theirs ? T(1) : __powf(::min(mine, theirs) / ::max(mine, theirs), T(p));
    this->total.scale(lane, theirs > mine ? factor : T(1));
    this->total.merge(lane, other.total, from, theirs > mine ? T(1) : factor);
    this->scale[lane] = ::max(mine, theirs);
  }
#endif
};

// Sums distances from the lane's first value, and their squares. That value is itself part of the spread, so
// the final subtraction cannot cancel as it does with raw squares, and no step divides.
template <class T, int N> struct variance {
  f64 count[N], origin[N], distances[N], squares[N];
  WB_INLINE void start(int lane) { count[lane] = origin[lane] = distances[lane] = squares[lane] = 0; }
  WB_INLINE void add(int lane, T x, i64, f64) {
    origin[lane] = count[lane] == 0 ? f64(x) : origin[lane];
    const f64 distance = x - origin[lane];
    count[lane] += 1, distances[lane] += distance, squares[lane] += distance * distance;
  }
  WB_INLINE void merge(int lane, const variance& other, int from, f64) {
    const f64 mine = count[lane], theirs = other.count[from], both = mine + theirs;
    // An origin that is an outlier costs log2(count) bits, which float32 results can spare. For float64 the origin
    // moves to the mean instead, at the price of some divisions.
    if constexpr (isSame<T, f32>) {
      const f64 kept = mine == 0 ? other.origin[from] : origin[lane];
      const f64 apart = theirs == 0 ? 0 : other.origin[from] - kept, moved = other.distances[from] + theirs * apart;
      squares[lane] += other.squares[from] + apart * (other.distances[from] + moved);
      count[lane] = both, origin[lane] = kept, distances[lane] += moved;
      return;
    }
    if (theirs == 0) return;
    if (mine == 0) {
      count[lane] = theirs, origin[lane] = other.origin[from];
      distances[lane] = other.distances[from], squares[lane] = other.squares[from];
      return;
    }
    const f64 myMean = distances[lane] / mine;
    const f64 apart = (other.origin[from] - origin[lane]) + (other.distances[from] / theirs - myMean);
    const f64 spread = deviations(lane) + other.deviations(from) + apart * apart * (mine * theirs / both);
    const f64 mean = myMean + apart * (theirs / both), moved = origin[lane] + mean;
    const f64 rest = mean - (moved - origin[lane]);
    count[lane] = both, origin[lane] = moved, distances[lane] = rest * both, squares[lane] = spread + rest * rest * both;
  }
  WB_INLINE f64 deviations(int lane) const {
    if (squares[lane] == highest<f64>() && scalar::abs(distances[lane]) < highest<f64>()) return squares[lane];
    return scalar::relu(squares[lane] - distances[lane] * (distances[lane] / count[lane]));
  }
  WB_INLINE f64 value(int lane, f64 correction) const { return deviations(lane) / scalar::relu(count[lane] - correction); }
  WB_INLINE T finish(int lane, i64, f64 correction) const { return T(value(lane, correction)); }
};

template <class T, int N> struct deviation : variance<T, N> {
  WB_INLINE T finish(int lane, i64, f64 correction) const { return T(scalar::sqrt(this->value(lane, correction))); }
};

}  // namespace wb::reducer

#define WB_ANY_REDUCERS(X) X(max) X(min) X(argmax) X(argmin)
#define WB_WIDE_REDUCERS(X) X(sum) X(prod)
#define WB_FLOAT_REDUCERS(X) X(mean) X(termSum) X(logsumexp) X(positiveNorm) X(negativeNorm) X(variance) X(deviation)
#define WB_FLOAT32_REDUCERS(X) X(wideNorm2) X(wideNorm3) X(steepNorm)
#define WB_FLOAT64_REDUCERS(X) X(scaledNorm2)
