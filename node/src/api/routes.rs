//! The table of routes. One registration both serves a route and describes it, from its handler's own signature.

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, on};

use super::App;
use super::openapi::{Describe, Operation};

#[derive(Default)]
pub(super) struct Routes {
    pub router: Router<Arc<App>>,
    pub listed: Vec<Route>,
}

pub(super) struct Route {
    pub method: Method,
    pub path: &'static str,
    pub summary: &'static str,
    pub describe: fn(&mut Operation),
}

impl Routes {
    pub fn get<T: 'static, A>(self, path: &'static str, handler: impl Endpoint<T, A>, summary: &'static str) -> Self {
        self.add(Method::GET, path, handler, summary)
    }

    pub fn post<T: 'static, A>(self, path: &'static str, handler: impl Endpoint<T, A>, summary: &'static str) -> Self {
        self.add(Method::POST, path, handler, summary)
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.listed.extend(other.listed);
        Self { router: self.router.merge(other.router), ..self }
    }

    pub fn add<T: 'static, A, H: Endpoint<T, A>>(
        mut self,
        method: Method,
        path: &'static str,
        handler: H,
        summary: &'static str,
    ) -> Self {
        let filter = MethodFilter::try_from(method.clone()).expect("routes use standard methods");
        self.listed.push(Route { method, path, summary, describe: H::describe });
        Self { router: self.router.route(path, on(filter, handler)), ..self }
    }
}

/// A handler whose arguments `A` and whose result can all describe themselves.
pub(super) trait Endpoint<T, A>: Handler<T, Arc<App>> {
    fn describe(operation: &mut Operation);
}

macro_rules! endpoints {
    ($(($($argument:ident),*))+) => {$(
        impl<H, T, R: Future<Output: Describe>, $($argument: Describe),*> Endpoint<T, ($($argument,)*)> for H
        where
            H: Handler<T, Arc<App>> + FnOnce($($argument),*) -> R,
        {
            fn describe(operation: &mut Operation) {
                $($argument::describe(operation);)*
                R::Output::describe(operation);
            }
        }
    )+};
}

endpoints!(()(A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E)(A, B, C, D, E, F));
