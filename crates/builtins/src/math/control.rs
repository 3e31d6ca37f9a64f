//! Branches and loops over nested pairs of expressions.

use treepie_ir::{Value, Values};

use super::expr::{Bool, Expr, Int, Real, Site};

/// What a branch gives or a loop carries.
pub(crate) trait State<'a>: Copy {
    fn flatten(self, values: &mut Values) -> &'a Site<'a>;

    fn gather(site: &'a Site<'a>, values: &mut dyn Iterator<Item = Value>) -> Self;

    fn values(self) -> Values {
        let mut values = Values::new();
        self.flatten(&mut values);
        values
    }

    /// Takes steps for as long as `condition` holds.
    fn repeat_while(self, condition: impl FnOnce(Self) -> Bool<'a>, step: impl FnOnce(Self) -> Self) -> Self {
        let mut initial = Values::new();
        let site = self.flatten(&mut initial);
        let (label, carried) = site.build(|b| b.begin_loop(&initial));
        let state = Self::gather(site, &mut carried.iter().copied());
        let done = !condition(state);
        site.build(|b| b.break_if(done.value(), label, &carried));
        let next = step(state).values();
        site.build(|b| b.continue_loop(&next));
        Self::gather(site, &mut site.build(|b| b.end()).into_iter())
    }
}

macro_rules! scalars {
    ($($name:ident)*) => {$(
        impl<'a> State<'a> for $name<'a> {
            fn flatten(self, values: &mut Values) -> &'a Site<'a> {
                values.push(self.value());
                self.site()
            }

            fn gather(site: &'a Site<'a>, values: &mut dyn Iterator<Item = Value>) -> Self {
                Self::new(site, values.next().expect("a scope gives back as many values as it was given"))
            }
        }
    )*};
}

scalars!(Real Int);

impl<'a, A: State<'a>, B: State<'a>> State<'a> for (A, B) {
    fn flatten(self, values: &mut Values) -> &'a Site<'a> {
        self.0.flatten(values);
        self.1.flatten(values)
    }

    fn gather(site: &'a Site<'a>, values: &mut dyn Iterator<Item = Value>) -> Self {
        (A::gather(site, values), B::gather(site, values))
    }
}

impl<'a> Bool<'a> {
    /// Like `select`, but only one side runs.
    pub fn branch<T: State<'a>>(self, then: impl FnOnce() -> T, otherwise: impl FnOnce() -> T) -> T {
        let site = self.site();
        let label = site.build(|b| b.begin_if(self.value()));
        let leave = |state: T| site.build(|b| b.break_to(label, &state.values()));
        leave(then());
        site.build(|b| b.begin_else());
        leave(otherwise());
        T::gather(site, &mut site.build(|b| b.end()).into_iter())
    }
}
