//! Chooses the route of a request.

use http::Method;
use rushline_gate::Refusal;

use crate::config::pattern::{Pattern, is_plain, readings};

/// Which requests a route takes.
#[derive(Clone, Debug)]
pub struct Selector {
    pub path: Pattern,
    pub host: Option<String>,
    /// Empty for any.
    pub methods: Vec<Method>,
    /// Whether the route skips a guard that other requests meet, so that a path might be
    /// disguised to reach it.
    pub exempts: bool,
}

impl Selector {
    fn takes_method(&self, method: &Method) -> bool {
        // Origins answer HEAD by running their GET handler.
        self.methods.is_empty()
            || self.methods.contains(method)
            || method == Method::HEAD && self.methods.contains(&Method::GET)
    }

    fn takes_host(&self, host: &[u8]) -> bool {
        self.host.as_ref().is_none_or(|own| host_name(host).eq_ignore_ascii_case(own.as_bytes()))
    }

    /// Whether it leaves nothing for a `later` route.
    pub fn covers(&self, later: &Self) -> bool {
        self.path.covers(&later.path)
            && (self.host.is_none() || self.host == later.host)
            && (self.methods.is_empty()
                || !later.methods.is_empty() && later.methods.iter().all(|m| self.takes_method(m)))
    }
}

/// A `Host` value without its port or final dot.
pub fn host_name(host: &[u8]) -> &[u8] {
    let port = host.iter().rposition(|byte| !byte.is_ascii_digit()).filter(|&at| host[at] == b':');
    let name = &host[..port.unwrap_or(host.len())];
    name.strip_suffix(b".").unwrap_or(name)
}

/// The first of `routes` that takes the request, however the origin reads its path.
///
/// Readings that choose two routes by path are refused. If some choose a route and the others only
/// a catch-all, the stricter of the two applies.
pub fn select<'a, R: AsRef<Selector>>(
    routes: &'a [R],
    method: &Method,
    host: &[u8],
    path: &[u8],
) -> Result<&'a R, Refusal> {
    let first = |path: &[u8]| {
        let found = routes.iter().find(|route| {
            let selector = route.as_ref();
            selector.path.matches(path)
                && selector.takes_method(method)
                && selector.takes_host(host)
        });
        found.ok_or(Refusal::Malformed)
    };
    if routes.len() == 1 || is_plain(path) {
        return first(path);
    }
    let (mut by_path, mut catch_all) = (None::<&R>, None);
    for reading in readings(path) {
        let route = first(&reading)?;
        if route.as_ref().path == Pattern::ANY {
            catch_all = Some(route);
        } else if by_path.replace(route).is_some_and(|other| !std::ptr::eq(other, route)) {
            return Err(Refusal::AmbiguousPath);
        }
    }
    let strict = by_path.filter(|route| !route.as_ref().exempts);
    strict.or(catch_all).or(by_path).ok_or(Refusal::Malformed)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select as one_of;

    use super::*;

    impl AsRef<Self> for Selector {
        fn as_ref(&self) -> &Self {
            self
        }
    }

    const PATHS: [&str; 5] = ["/shop/apply", "/pay/*", "/static/*", "*.css", "/*"];

    fn selector(path: &str) -> Selector {
        let exempts = ["/static/*", "*.css"].contains(&path);
        let path = path.to_owned().try_into().unwrap();
        Selector { path, host: None, methods: Vec::new(), exempts }
    }

    fn route_of(path: &str) -> Option<&'static str> {
        let routes = PATHS.map(selector);
        let route = select(&routes, &Method::GET, b"", path.as_bytes()).ok()?;
        routes.iter().zip(PATHS).find(|(other, _)| std::ptr::eq(*other, route)).map(|pair| pair.1)
    }

    #[test]
    fn an_odd_path_gets_the_stricter_route_or_is_refused() {
        for (path, route) in [
            ("/shop/apply;jsessionid=1", Some("/shop/apply")),
            ("/pay/../home", Some("/pay/*")),
            ("/static/a%20b.png", Some("/static/*")),
            ("/static/../home", Some("/*")),
            ("/static/..;/home", Some("/*")),
            ("/home;.css", Some("/*")),
            ("/.well-known/x", Some("/*")),
            ("/static/..;/shop/apply", None),
            ("/static/..%2Fpay", None),
            ("/shop/apply;.css", None),
        ] {
            assert_eq!(route_of(path), route, "{path}");
        }
    }

    #[test]
    fn host_and_method_narrow_a_route() {
        let narrow = Selector {
            host: Some("shop.example".into()),
            methods: vec![Method::GET],
            ..selector("/*")
        };
        let routes = [narrow, selector("/*")];
        let narrowed = |method, host: &str| {
            select(&routes, &method, host.as_bytes(), b"/").unwrap().host.is_some()
        };
        assert!(
            narrowed(Method::GET, "Shop.Example.:8443") && narrowed(Method::HEAD, "shop.example")
        );
        assert!(!narrowed(Method::POST, "shop.example") && !narrowed(Method::GET, "example"));
    }

    /// `/name`, spelled so that Tomcat, nginx or IIS still reads it as that.
    fn disguised(name: &'static str, detour: &'static str) -> impl Strategy<Value = String> {
        let slashes = vec![
            "/",
            "//",
            "/./",
            "/%2e/",
            "/D/../",
            "/D/..;/",
            "/D/%2E%2e/",
            "/D/..%2f",
            "/D\\..\\",
        ];
        let letters = prop::collection::vec(0..4_u8, name.len());
        (one_of(slashes), letters, one_of(vec!["", ";v=1", ";.css"])).prop_map(
            move |(slash, letters, parameter)| {
                let spelled = name.chars().zip(letters).map(|(letter, how)| match how {
                    0 => format!("%{:x}", u32::from(letter)),
                    1 => letter.to_ascii_uppercase().into(),
                    _ => letter.into(),
                });
                slash.replace('D', detour) + &spelled.collect::<String>() + parameter
            },
        )
    }

    proptest! {
        #[test]
        fn a_disguised_path_still_finds_its_route(
            parts in [disguised("shop", "x"), disguised("apply", "x")],
        ) {
            let path = parts.concat();
            prop_assert_eq!(route_of(&path), (!path.ends_with(".css")).then_some("/shop/apply"));
        }

        #[test]
        fn no_disguise_reaches_an_exempt_route(
            path in one_of(vec!["pay", "home"]).prop_flat_map(|name| disguised(name, "static")),
        ) {
            prop_assert!(matches!(route_of(&path), None | Some("/pay/*" | "/*")));
        }

        #[test]
        fn a_plain_path_has_one_reading(path in "(/[ab.;%\\\\]{0,3}){1,4}") {
            let bare = |path: &[u8]| path.strip_suffix(b"/").unwrap_or(path).to_vec();
            let unanimous = readings(path.as_bytes()).all(|read| bare(&read) == bare(path.as_bytes()));
            prop_assert!(unanimous || !is_plain(path.as_bytes()));
        }
    }
}
