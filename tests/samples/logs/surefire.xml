<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" version="3.0.2" name="org.x.PktTest" time="0.036" tests="2" errors="0" skipped="0" failures="1">
  <properties>
  </properties>
  <testcase name="bad" classname="org.x.PktTest" time="0.06">
    <failure message="no" type="org.opentest4j.AssertionFailedError"><![CDATA[org.opentest4j.AssertionFailedError: no
]]></failure>
    <rerunFailure message="no" type="org.opentest4j.AssertionFailedError">
      <stackTrace><![CDATA[org.opentest4j.AssertionFailedError: no
]]></stackTrace>
    </rerunFailure>
  </testcase>
  <testcase name="flaky" classname="org.x.PktTest" time="0.001">
    <flakyFailure message="once" type="org.opentest4j.AssertionFailedError">
      <stackTrace><![CDATA[org.opentest4j.AssertionFailedError: once
]]></stackTrace>
    </flakyFailure>
  </testcase>
  <testcase name="later" classname="org.x.PktTest" time="0.0">
    <skipped message="public void org.x.PktTest.later() is @Disabled"/>
  </testcase>
  <testcase name="sizes(int)[1]" classname="org.x.PktTest" time="0.021"/>
  <testcase name="sizes(int)[2]" classname="org.x.PktTest" time="0.004"/>
  <testcase name="rejectsLong" classname="org.x.PktTest" time="0.003"/>
  <testcase name="deep" classname="org.x.PktTest$Inner" time="0.001"/>
</testsuite>