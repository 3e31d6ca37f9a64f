//! Rules for integer comparisons, booleans and selects.

rules! { m:
    (Not (Ieq a b)) => (Ine a b);
    (Not (Ine a b)) => (Ieq a b);
    (Not (Ilt a b)) => (Ige a b);
    (Not (Ige a b)) => (Ilt a b);
    (Not (Ult a b)) => (Uge a b);
    (Not (Uge a b)) => (Ult a b);

    (Ieq a a) => 1;
    (Ieq a b) => (Not (Xor a b)) if m.bits == 1;
    (Ieq (Iadd a K) L) => (Ieq a (Isub L K));
    (Ieq (Xor a K) L) => (Ieq a (Xor L K));
    (Ieq (Isub a b) 0) => (Ieq a b);
    (Ieq (Xor a b) 0) => (Ieq a b), early;
    (Ieq (Zext a) K) => 0 if m.k > m.a_ones();
    (Ieq (Zext a) K) => (Ieq a {m.k}) if m.k <= m.a_ones() && m.a_bits & (1 | 32) != 0;
    (Ieq (Sext a) K) => (Ieq a {m.k}) if m.extends_a(m.k) && m.a_bits & (1 | 32) != 0;
    (Ieq (Select a K L) K) => a if m.k != m.l;
    (Ieq (Select a K L) L) => (Not a) if m.k != m.l;

    (Ine a a) => 0;
    (Ine a b) => (Xor a b) if m.bits == 1;
    (Ine (Iadd a K) L) => (Ine a (Isub L K));
    (Ine (Xor a K) L) => (Ine a (Xor L K));
    (Ine (Isub a b) 0) => (Ine a b);
    (Ine (Xor a b) 0) => (Ine a b), early;
    (Ine (Zext a) K) => 1 if m.k > m.a_ones();
    (Ine (Zext a) K) => (Ine a {m.k}) if m.k <= m.a_ones() && m.a_bits & (1 | 32) != 0;
    (Ine (Sext a) K) => (Ine a {m.k}) if m.extends_a(m.k) && m.a_bits & (1 | 32) != 0;
    (Ine (Select a K L) K) => (Not a) if m.k != m.l;
    (Ine (Select a K L) L) => a if m.k != m.l;

    (Ilt a a) => 0;
    (Ige a a) => 1;
    (Ult a a) => 0;
    (Uge a a) => 1;
    (Ult a 0) => 0;
    (Uge a 0) => 1;
    (Ult 0 a) => (Ine a 0);
    (Uge 0 a) => (Ieq a 0);
    (Ult ONES a) => 0;
    (Uge ONES a) => 1;
    (Ilt (Sext a) 0) => a if m.a_bits == 1;
    (Ige (Sext a) 0) => (Not a) if m.a_bits == 1;
    (Ilt (Sext a) (Sext b)) => (Ilt a b) if (m.a_bits, m.b_bits) == (32, 32);
    (Ige (Sext a) (Sext b)) => (Ige a b) if (m.a_bits, m.b_bits) == (32, 32);
    (Ieq (Sext a) (Sext b)) => (Ieq a b) if (m.a_bits, m.b_bits) == (32, 32);
    (Ine (Sext a) (Sext b)) => (Ine a b) if (m.a_bits, m.b_bits) == (32, 32);

    (Select 1 a b) => a;
    (Select 0 a b) => b;
    (Select UNDEFINED a b) => b;
    (Select c a a) => a;
    (Select c a UNDEFINED) => a;
    (Select c UNDEFINED a) => a;
    (Select (Not c) a b) => (Select c b a);
    (Select c 1 a) => (Or c a) if m.bits == 1;
    (Select c a 0) => (And c a) if m.bits == 1;
    (Select c 0 a) => (And (Not c) a) if m.bits == 1;
    (Select c a 1) => (Or (Not c) a) if m.bits == 1;
    (Select c c a) => (Or c a);
    (Select c a c) => (And c a);
    (Select c 1 0) => (Zext c);
    (Select c ONES 0) => (Sext c);
    (Select c (Select c a b) K) => (Select c a K);
    (Select c (Select c a b) b) => (Select c a b);
    (Select c a (Select c a b)) => (Select c a b);
    (Select (Ieq a b) a b) => b;
    (Select (Ine a b) a b) => a;
    (Select (Ilt a b) a b) => (Imin a b), early;
    (Select (Ilt a b) b a) => (Imax a b), early;
    (Select (Ige a b) a b) => (Imax a b), early;
    (Select (Ige a b) b a) => (Imin a b), early;
    (Select (Ult a b) a b) => (Umin a b), early;
    (Select (Ult a b) b a) => (Umax a b), early;
    (Select (Uge a b) a b) => (Umax a b), early;
    (Select (Uge a b) b a) => (Umin a b), early;
    (Select (Ilt a 0) (Ineg a) a) => (Iabs a), early;
}
