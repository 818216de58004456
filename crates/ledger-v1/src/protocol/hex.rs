//! Fixed-length byte strings: lower-case hex for people, raw bytes in the codec.

/// Defines a newtype over `[u8; $length]` with its text and serde forms.
macro_rules! hex_bytes {
    ($(#[$doc:meta])* $name:ident, $length:literal, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name(pub [u8; $length]);

        /// The order of the bytes. The first eight nearly always decide it, and take one instruction.
        impl Ord for $name {
            #[inline]
            fn cmp(&self, other: &Self) -> std::cmp::Ordering {
                let head = |of: &Self| of.0.first_chunk().copied().map(u64::from_be_bytes);
                let rest = || if self == other { std::cmp::Ordering::Equal } else { self.0.cmp(&other.0) };
                head(self).cmp(&head(other)).then_with(rest)
            }
        }

        impl PartialOrd for $name {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                Some(self.cmp(other))
            }
        }

        impl AsRef<[u8]> for $name {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(const_hex::Buffer::<$length>::new().format(&self.0))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{self:.12}")
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::protocol::Invalid;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                const_hex::decode_to_array(text)
                    .map(Self)
                    .map_err(|_| $crate::protocol::Invalid::new(format!("{} is {} hexadecimal digits", $what, 2 * $length)))
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() {
                    serializer.serialize_str(const_hex::Buffer::<$length>::new().format(&self.0))
                } else {
                    serializer.serialize_bytes(&self.0)
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    $crate::protocol::name::parse_text(deserializer, $what)
                } else {
                    let bytes = <&[u8]>::deserialize(deserializer)?;
                    bytes.try_into().map(Self).map_err(serde::de::Error::custom)
                }
            }
        }
    };
}

pub(crate) use hex_bytes;
