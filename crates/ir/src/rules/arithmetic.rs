//! Rules for integer arithmetic.

rules! { m:
    (Iadd a 0) => a;
    (Iadd (Iadd a K) L) => (Iadd:NO_WRAP a (Iadd K L)) if m.fits_signed(m.signed(m.k) + m.signed(m.l));
    (Iadd (Iadd a K) L) => (Iadd a (Iadd K L));
    (Iadd (Isub K a) L) => (Isub (Iadd K L) a);
    (Iadd (Isub a b) b) => a;
    (Iadd a (Ineg b)) => (Isub a b);
    (Iadd (Not a) K) => (Isub {m.k.wrapping_sub(1)} a);

    (Isub a a) => 0;
    (Isub 0 a) => (Ineg a), early;
    (Isub a K) => (Iadd:NO_SIGNED_WRAP a (Ineg K)) if m.k != m.sign_bit();
    (Isub a K) => (Iadd a (Ineg K));
    (Isub K (Iadd a L)) => (Isub (Isub K L) a);
    (Isub K (Isub L a)) => (Iadd a (Isub K L));
    (Isub (Iadd a b) a) => b;
    (Isub (Iadd b a) a) => b;
    (Isub a (Iadd a b)) => (Ineg b);
    (Isub a (Isub a b)) => b;
    (Isub a (Ineg b)) => (Iadd a b);
    (Isub a (And a K)) => (And a (Not K));

    (Ineg (Ineg a)) => a;
    (Ineg (Isub a b)) => (Isub b a);
    (Ineg (Zext a)) => (Sext a) if m.a_bits == 1;
    (Iabs (Ineg a)) => (Iabs a);
    (Iabs (Iabs a)) => (Iabs a);

    (Imul a 0) => 0;
    (Imul a 1) => a;
    (Imul a ONES) => (Ineg a);
    (Imul (Imul a K) L) => (Imul:NO_WRAP a (Imul K L)) if m.fits_signed(m.signed(m.k) * m.signed(m.l));
    (Imul (Imul a K) L) => (Imul a (Imul K L));
    (Imul a K) => (Shl:NO_WRAP a {m.k.ilog2().into()}) if m.k.is_power_of_two() && m.k != m.sign_bit();
    (Imul (Shl a K) L) => (Imul:NO_WRAP a (Shl L K)) if m.k < m.bits && m.fits_signed(m.signed(m.l) << m.k);
    (UmulHigh a K) => 0 if m.k <= 1;
    (ImulHigh a 0) => 0;

    (Udiv a K) => (Ushr a {m.k.ilog2().into()}) if m.k.is_power_of_two();
    (Urem a K) => (And a {m.k - 1}) if m.k.is_power_of_two();
    (Idiv a 1) => a;
    (Idiv a ONES) => (Ineg a);
    (Irem a 1) => 0;
    (Irem a ONES) => 0;

    (Imin a a) => a;
    (Imax a a) => a;
    (Umin a a) => a;
    (Umax a a) => a;
    (Umin a 0) => 0;
    (Umax a 0) => a;
    (Umin a ONES) => a;
    (Umax a ONES) => ONES;
    (Imin (Imin a K) L) => (Imin a (Imin K L));
    (Imax (Imax a K) L) => (Imax a (Imax K L));
    (Umin (Umin a K) L) => (Umin a (Umin K L));
    (Umax (Umax a K) L) => (Umax a (Umax K L));

    (IaddSat a 0) => a;
    (IsubSat a 0) => a;
    (UaddSat a 0) => a;
    (UsubSat a 0) => a;
    (Sdot4 a 0 b) => b;
    (Udot4 a 0 b) => b;
    (Iadd (Sdot4 a b 0) c) => (Sdot4 a b c), early;
    (Iadd (Udot4 a b 0) c) => (Udot4 a b c), early;
    (Iadd (Sudot4 a b 0) c) => (Sudot4 a b c), early;
}
