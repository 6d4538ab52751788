#include "ubench/verify/symbolic/terms.hpp"

#include "test/support/catch.hpp"

namespace ubench::symbolic {
namespace {

Term sum_of_unknowns(Terms& terms, int count) {
  Term total = kZero;
  for (int at = 0; at < count; ++at) total = terms.add(total, terms.unknown({0, 3}, trait::kScalar));
  return total;
}

TEST_CASE("A product's like monomials are collected, and those that cancel are dropped") {
  Terms terms;
  const Term a = sum_of_unknowns(terms, 3);
  const Term b = sum_of_unknowns(terms, 2);
  const Term product = terms.multiply(terms.add(a, b), terms.subtract(a, b));
  CHECK(product == terms.subtract(terms.multiply(a, a), terms.multiply(b, b)));
  CHECK(terms.polynomial(product).size() == 6 + 3);
}

TEST_CASE("A loop's index in a high power is expanded within the limit of work, or given up") {
  Terms terms;
  terms.limit_work(1'000'000);
  const Term index = terms.unknown({0, 3}, trait::carried(0));
  Term power = kOne;
  for (int degree = 0; degree < 6; ++degree) power = terms.multiply(power, index);
  // 16 unknowns have 21 choose 6 monomials of degree 6.
  CHECK(terms.polynomial(terms.substituted(power, index, sum_of_unknowns(terms, 16))).size() == 54'264);
  CHECK_THROWS_AS(terms.substituted(power, index, sum_of_unknowns(terms, 40)), NotProved);
}

}  // namespace
}  // namespace ubench::symbolic
