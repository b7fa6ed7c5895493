<?xml version="1.0" encoding="UTF-8"?>
<!-- Hadoop's key management server. It needs the unshaded jars, so it cannot share the cluster's classpath. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>flume-agent</groupId>
  <artifactId>interop-kms</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-kms</artifactId>
      <version>3.4.1</version>
    </dependency>
  </dependencies>
</project>
