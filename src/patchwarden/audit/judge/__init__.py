"""Stage three: a row for each applied patch, from trees and a header alone."""
