<?xml version="1.0" encoding="UTF-8"?>
<!-- Apache Flume 1.7.0, the oldest release whose jars the agent runs plugins on. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>flume-agent</groupId>
  <artifactId>interop-flume17</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.flume</groupId>
      <artifactId>flume-ng-node</artifactId>
      <version>1.7.0</version>
    </dependency>
  </dependencies>
</project>
