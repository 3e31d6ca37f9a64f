//! Rules for bitwise logic and shifts.

use crate::Flags;

rules! { m:
    (Mov a) => a;

    (And a 0) => 0;
    (And a ONES) => a;
    (And a a) => a;
    (And a (Not a)) => 0;
    (And (And a K) L) => (And a (And K L));
    (And a (And a b)) => (And a b);
    (And a (Or a b)) => a;
    (And (Or a K) L) => (And a L) if m.k & m.l == 0;
    (And (Xor a K) L) => (And a L) if m.k & m.l == 0;
    (And (Or a (Shl b K)) L) => (And a L) if m.k < m.bits && m.l >> m.k == 0;
    (And (Iadd a K) L) => (And a L) if m.k.trailing_zeros() >= 64 - m.l.leading_zeros();
    (And (Ushr a K) L) => (Ushr a K) if m.k < m.bits && m.ones() >> m.k & !m.l == 0;
    (And (Ushr a K) L) => 0 if m.k < m.bits && m.ones() >> m.k & m.l == 0;
    (And (Ishr a K) L) => (And (Ushr a K) L) if m.k < m.bits && m.l & !(m.ones() >> m.k) == 0;
    (And (Shl a K) L) => (Shl a K) if m.k < m.bits && m.ones() << m.k & m.ones() & !m.l == 0;
    (And (Shl a K) L) => 0 if m.k < m.bits && m.l >> m.k == 0;

    (Or a 0) => a;
    (Or a ONES) => ONES;
    (Or a a) => a;
    (Or a (Not a)) => ONES;
    (Or (Or a K) L) => (Or a (Or K L));
    (Or a (Or a b)) => (Or a b);
    (Or a (And a b)) => a;
    (Or (And a K) (And a L)) => (And a (Or K L));
    (Or (Shl a K) (Ushr a L)) => (Rotl a K) if m.k + m.l == m.bits, early;
    (Or (Shl a b) (Ushr a (Isub K b))) => (Rotl a b) if m.k == m.bits, early;
    (Or (Ushr a b) (Shl a (Isub K b))) => (Rotl a (Isub K b)) if m.k == m.bits, early;

    (Xor a 0) => a;
    (Xor a ONES) => (Not a);
    (Xor a a) => 0;
    (Xor (Xor a K) L) => (Xor a (Xor K L));
    (Xor (Not a) K) => (Xor a (Not K));
    (Xor a (Xor a b)) => b;
    (Xor (Not a) (Not b)) => (Xor a b);
    (Xor (Shl a K) (Ushr a L)) => (Rotl a K) if m.k + m.l == m.bits && m.k * m.l != 0, early;
    (Not (Not a)) => a;
    (Not (Xor a K)) => (Xor a (Not K));

    (Shl a 0) => a;
    (Shl 0 a) => 0;
    (Shl a K) => (Shl a {m.k % m.bits}) if m.k >= m.bits;
    (Shl a (And b K)) => (Shl a b) if !m.k % m.bits == 0;
    (Shl (Shl a K) L) => (Shl:NO_WRAP a (Iadd K L)) if m.k + m.l < m.bits;
    (Shl (Shl a K) L) => 0 if m.k.max(m.l) < m.bits && m.k + m.l >= m.bits;
    (Shl (Imul a K) L) => (Imul:NO_WRAP a (Shl K L)) if m.l < m.bits && m.fits_signed(m.signed(m.k) << m.l);
    (Shl (Ushr a K) K) => (And a (Shl ONES K));
    (Shl (Ishr a K) K) => (And a (Shl ONES K));
    (Shl (And (Ushr a K) L) K) => (And a (Shl L K));
    (Shl (And a L) K) => (Shl a K) if m.k < m.bits && m.ones() >> m.k & !m.l == 0;

    (Ushr a 0) => a;
    (Ushr 0 a) => 0;
    (Ushr a K) => (Ushr a {m.k % m.bits}) if m.k >= m.bits;
    (Ushr a (And b K)) => (Ushr a b) if !m.k % m.bits == 0;
    (Ushr (Ushr a K) L) => (Ushr a (Iadd K L)) if m.k + m.l < m.bits;
    (Ushr (Ushr a K) L) => 0 if m.k.max(m.l) < m.bits && m.k + m.l >= m.bits;
    (Ushr (Shl a K) L) => (Shl:NO_UNSIGNED_WRAP a (Isub K L))
        if m.promises(Flags::NO_UNSIGNED_WRAP) && m.l <= m.k && m.k < m.bits;
    (Ushr (Shl a K) L) => (Ushr a (Isub L K)) if m.promises(Flags::NO_UNSIGNED_WRAP) && m.k < m.l && m.l < m.bits;
    (Ushr (Shl a K) K) => (And a (Ushr ONES K));
    (Ushr (And a L) K) => 0 if m.k < m.bits && m.l >> m.k == 0;
    (Ushr (And a L) K) => (Ushr a K) if m.k < m.bits && m.l >> m.k == m.ones() >> m.k;

    (Ishr a 0) => a;
    (Ishr 0 a) => 0;
    (Ishr a K) => (Ishr a {m.k % m.bits}) if m.k >= m.bits;
    (Ishr a (And b K)) => (Ishr a b) if !m.k % m.bits == 0;
    (Ishr (Shl a K) K) => a if m.promises(Flags::NO_SIGNED_WRAP);
    (Ishr (Ishr a K) L) => (Ishr a {(m.k + m.l).min(m.bits - 1)}) if m.k.max(m.l) < m.bits;

    (Rotl a 0) => a;
    (Rotl a K) => (Rotl a {m.k % m.bits}) if m.k >= m.bits;
    (Rotl a (And b K)) => (Rotl a b) if !m.k % m.bits == 0;
    (Rotl (Rotl a K) L) => (Rotl a (Iadd K L));
    (BitReverse (BitReverse a)) => a;
}
