<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" failures="1" errors="0" time="0.004311">
	<testsuite tests="4" failures="1" time="0.004000" name="example.org/pkt" timestamp="2026-12-29T23:01:04Z">
		<properties>
		</properties>
		<testcase classname="example.org/pkt" name="TestStops" time="-0.000000">
			<failure message="Failed" type="">=== RUN   TestStops&#xA;</failure>
		</testcase>
		<testcase classname="example.org/pkt" name="TestLater" time="0.000000">
			<skipped message="=== RUN   TestLater&#xA;    pkt_test.go:4: slow&#xA;--- SKIP: TestLater (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="example.org/pkt" name="TestAdds/long_input" time="0.000000"></testcase>
		<testcase classname="example.org/pkt" name="TestAdds" time="0.000000"></testcase>
	</testsuite>
	<testsuite tests="0" failures="0" time="0.000000" name="example.org/pkt/none" timestamp="2026-12-29T23:01:04Z">
		<properties>
		</properties>
	</testsuite>
	<testsuite tests="1" failures="0" time="0.004000" name="example.org/pkt/sub" timestamp="2026-12-29T23:01:04Z">
		<properties>
		</properties>
		<testcase classname="example.org/pkt/sub" name="TestAdds" time="0.000000"></testcase>
	</testsuite>
</testsuites>