<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>flume-agent</groupId>
  <artifactId>interop-java</artifactId>
  <version>1</version>
  <dependencies>
    <!-- The version that Flume 1.11.0 ships. -->
    <dependency>
      <groupId>joda-time</groupId>
      <artifactId>joda-time</artifactId>
      <version>2.9.9</version>
    </dependency>
  </dependencies>
</project>
