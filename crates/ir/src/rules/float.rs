//! Rules for floats. An operation that leaves a number as it is still flushes a denormal, if the mode says so.

rules! { m:
    (Fneg (Fneg a)) => a;
    (Fabs (Fneg a)) => (Fabs a);
    (Fabs (Fabs a)) => (Fabs a);

    (Fadd a [-0.0]) => a if !m.flushes && m.rounds_to_nearest;
    (Fadd a [0.0]) => a if !m.flushes, gives up KEEP_SIGNED_ZERO;
    (Fadd a (Fneg a)) => 0, gives up KEEP_NAN KEEP_INFINITY KEEP_SIGNED_ZERO;
    (Fmul a [1.0]) => a if !m.flushes;
    (Fmul a [-1.0]) => (Fneg a) if !m.flushes;
    (Fmul a [0.0]) => 0, gives up KEEP_NAN KEEP_INFINITY KEEP_SIGNED_ZERO;
    (Fmul (Fneg a) (Fneg b)) => (Fmul a b);
    (Fmul (Fneg a) K) => (Fmul a (Fneg K));
    (Fmul (Fabs a) (Fabs a)) => (Fmul a a);
    (Ffma a [1.0] b) => (Fadd a b);
    (Ffma a [-1.0] b) => (Fadd (Fneg a) b);
    (Ffma a [0.0] b) => b if !m.flushes, gives up KEEP_NAN KEEP_INFINITY KEEP_SIGNED_ZERO;
    (Ffma a b [-0.0]) => (Fmul a b) if m.rounds_to_nearest;
    (Ffma a b [0.0]) => (Fmul a b), gives up KEEP_SIGNED_ZERO EXACT;
    (Ffma (Fneg a) (Fneg b) c) => (Ffma a b c);
    (Fdiv a K) => (Fmul a (Fdiv [1.0] K)) if m.has_exact_reciprocal(m.k);
    (Ldexp a 0) => a if !m.flushes;

    (Fmin a a) => a if !m.flushes;
    (Fmax a a) => a if !m.flushes;
    (Fmin (Fmax a [0.0]) [1.0]) => (Fsat a), early;
    (Fmax (Fmin a [1.0]) [0.0]) => (Fsat a), gives up KEEP_NAN, early;
    (Fsat (Fsat a)) => (Fsat a);
    (Ffloor (Ffloor a)) => (Ffloor a);
    (Frint (Frint a)) => (Frint a);
    (Ftrunc (Ftrunc a)) => (Ftrunc a);
    (Ftrunc (Ffloor a)) => (Ffloor a);
    (Ftrunc (Fceil a)) => (Fceil a);
    (Ftrunc (Frint a)) => (Frint a);

    (Not (Feq a b)) => (Fne a b);
    (Not (Fne a b)) => (Feq a b);
    (Not (Flt a b)) => (Fge a b), gives up KEEP_NAN;
    (Not (Fge a b)) => (Flt a b), gives up KEEP_NAN;
    (Flt a a) => 0;
    (Flt (Fabs a) [0.0]) => 0;
    (Flt (Fneg a) (Fneg b)) => (Flt b a);
    (Fge (Fneg a) (Fneg b)) => (Fge b a);
    (Feq (Fneg a) K) => (Feq a (Fneg K));
    (Fne (Fneg a) K) => (Fne a (Fneg K));
    (Feq (Fabs a) [0.0]) => (Feq a 0);
    (Fne (Fabs a) [0.0]) => (Fne a 0);
    (Feq a K) => 0 if m.float(m.k).is_nan();
    (Fne a K) => 1 if m.float(m.k).is_nan();
}
