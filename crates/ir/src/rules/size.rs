//! Rules for changes of an integer's size.

rules! { m:
    (Zext (Zext a)) => (Zext a);
    (Zext (Trunc a)) => (And a {m.ones()}) if m.a_bits == m.result_bits && m.a_bits <= 32;
    (Sext (Sext a)) => (Sext a);
    (Sext (Zext a)) => (Zext a);

    (Trunc (Trunc a)) => (Trunc a);
    (Trunc (Zext a)) => (Zext a);
    (Trunc (Sext a)) => (Sext a);
    (Trunc (Pack a b)) => (Trunc a);
    (Trunc (And a K)) => (Trunc a) if !m.k & crate::mask(m.result_bits as u32) == 0;
    (Trunc (Shl a K)) => 0 if (m.result_bits..m.bits).contains(&m.k);
    (Trunc (Or a (Shl b K))) => (Trunc a) if (m.result_bits..m.bits).contains(&m.k);
    (Trunc (Ushr a 32)) => (Trunc (High a)) if m.bits == 64;
    (Trunc (Ushr a K)) => (Ushr (High a) {m.k - 32}) if (m.bits, m.result_bits) == (64, 32) && (33..64).contains(&m.k);
    (And (Trunc (Ushr a K)) L) => (And (Ushr (Trunc a) K) L)
        if (m.a_bits, m.bits) == (64, 32) && m.k < 32 && m.l << m.k >> 32 == 0;
    (Trunc (Ishr a 32)) => (Trunc (High a)) if m.bits == 64;

    (High (Pack a b)) => b;
    (High (Zext a)) => 0;
    (High (Shl a 32)) => (Trunc a);
    (High (Ushr a K)) => 0 if (32..64).contains(&m.k);
    (Pack (Trunc a) (High a)) => a;
    (Pack a 0) => (Zext a), early;
    (Or (Zext a) (Shl (Zext b) 32)) => (Pack a b) if (m.a_bits, m.b_bits) == (32, 32);

    (Or (Trunc a) (Trunc b)) => (Trunc (Or a b)) if (m.a_bits, m.b_bits) == (32, 32);
    (Xor (Trunc a) (Trunc b)) => (Trunc (Xor a b)) if (m.a_bits, m.b_bits) == (32, 32);
    (And (Trunc a) (Trunc b)) => (Trunc (And a b)) if (m.a_bits, m.b_bits) == (32, 32);
    (Or (Trunc a) (Zext b)) => (Trunc (Or a (Zext b))) if m.a_bits == 32;
    (And (Trunc a) K) => (Trunc (And a {m.k})) if m.a_bits == 32;

    (And (Zext a) K) => (Zext a) if m.a_ones() & !m.k == 0;
    (And (Zext a) K) => 0 if m.a_ones() & m.k == 0;
    (And (Sext a) K) => (Zext a) if m.k == m.a_ones();
    (Ushr (Zext a) K) => 0 if (m.a_bits..m.bits).contains(&m.k);
    (Ishr (Zext a) K) => (Ushr (Zext a) K);
    (Ushr (Pack a b) 32) => (Zext b);
    (Ushr (Or (Zext a) (Shl (Zext b) K)) K) => (Zext b) if m.k >= m.a_bits && m.k + m.b_bits <= m.bits;
    (And (Zext a) (Zext b)) => (Zext (And a b)) if (m.a_bits, m.b_bits) == (1, 1);
    (Or (Zext a) (Zext b)) => (Zext (Or a b)) if (m.a_bits, m.b_bits) == (1, 1);
    (And (Sext a) (Sext b)) => (Sext (And a b)) if (m.a_bits, m.b_bits) == (1, 1);
    (Or (Sext a) (Sext b)) => (Sext (Or a b)) if (m.a_bits, m.b_bits) == (1, 1);
    (And (Sext a) b) => (Select a b 0) if m.a_bits == 1;
}
